//! Reports as people and spreadsheets read them.

pub mod conclusion;
pub mod csv;
pub mod document;
pub mod footer;
pub mod listing;
pub mod quota;
pub mod run;
pub mod sheet;
pub mod summary;
mod timeline;
pub mod turn;
pub mod words;
