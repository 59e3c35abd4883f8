//! Every call that the user has made, from our records and from Codex's logs.
//!
//! A call that came through us is in both, and only our record knows which model served it. [`History`] gives each call once:
//! first [the runs](History::each_run), and then [what else each log holds](History::read). `report spend`, `bench replay` and
//! `tune` all read that. A [`Breakdown`](breakdown::Breakdown) groups calls into sums, and [`cache`] says what a switch of model loses.

pub mod all_use;
pub mod breakdown;
pub mod cache;
mod reader;
pub mod run;
pub mod turns;

pub use reader::{History, LoggedCalls, PRUNED, PastEvent};
