//! Reports as people and spreadsheets read them.

mod chart;
pub mod conclusion;
pub mod csv;
pub mod document;
pub mod listing;
pub mod run;
pub mod sheet;
pub mod spend;
mod spending;
pub mod summary;
mod timeline;
