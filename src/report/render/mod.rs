//! Reports as people and spreadsheets read them.

pub mod chart;
pub mod conclusion;
pub mod csv;
pub mod document;
pub mod listing;
mod markdown;
pub mod run;
pub mod sheet;
pub mod spend;
mod stretches;
pub mod summary;
mod summary_costs;
mod timeline;
