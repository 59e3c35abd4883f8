//! The ledger records a run while it lasts, adds up what it costs, and stores it for later reports.
//!
//! The path of one model call:
//!
//! 1. When the call ends, its conversation emits a [`RecordUpdate`](records::RecordUpdate). [`records`] defines all
//!    that is kept.
//! 2. The [`Recorder`](recorder::Recorder) adds it to the running [`Totals`](totals::Totals) of its task and of the
//!    run. Cost and tokens are always added up by [`Sum`](sum::Sum), here and in every report.
//! 3. Those totals feed all that must work without a store: the [`lines`] in the TUI, the JSON of the [`turn_log`],
//!    the hard limit in [`cap`], and the *conclusion*, which is the few lines that are printed when Codex exits.
//! 4. The [`writer`] thread puts the record in the SQLite [`store`], from which reports read it.
//!
//! A ChatGPT plan has a quota in place of a bill: [`quota`] follows how much of it is used, and [`pace`] foresees when
//! it will run out. [`proof`] keeps the results of `route-codex prove`, in files of their own.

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
