//! Reports as people and spreadsheets read them.

mod chart;
pub mod conclusion;
pub mod csv;
pub mod document;
pub mod footer;
pub mod listing;
pub mod quota;
pub mod run;
pub mod sheet;
mod spending;
pub mod summary;
mod timeline;
pub mod turn;
pub mod words;
