//! What is recorded of a run while it lasts, how that is added up, and where it is kept.
//!
//! The conversations emit [`records`]. The [`recorder`] keeps running [`totals`] of them, from which come the [`lines`] that are
//! shown during a run, and its [`writer`] puts them in the [`store`] on a thread of its own. Every figure, here or in a report,
//! is added up by [`sum`]. [`quota`] and [`pace`] follow a ChatGPT plan's allowance.

pub mod cap;
pub mod lines;
pub mod pace;
pub mod proof;
pub mod quota;
pub mod recorder;
pub mod records;
pub mod store;
pub mod sum;
pub mod totals;
pub mod turn_log;
mod writer;
