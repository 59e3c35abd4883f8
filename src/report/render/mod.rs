//! This module lays reports out for people and for spreadsheets.
//!
//! Each view has a file: the [`conclusion`] at the end of a run, one [`run`] in full, the [`listing`] of runs, the
//! [`summary`], and [`spend`]. Most build a [`Document`](document::Document), a list of blocks that can become terminal
//! text, Markdown or an HTML page. Terminal text always goes through a [`Sheet`](sheet::Sheet), on which the conclusion
//! and a run's text are written directly.
//!
//! The views share three larger parts: a task's [`call_table`], a run's [`timeline`], and the [`chart`] of cost over
//! time. [`csv`] has the rows of each view for a spreadsheet.

mod call_table;
pub mod chart;
pub mod conclusion;
pub mod csv;
pub mod document;
pub mod listing;
pub mod run;
pub mod sheet;
pub mod spend;
pub mod summary;
mod timeline;
