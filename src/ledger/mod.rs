//! What is recorded of a run while it lasts, how that is added up, and where it is kept.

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
