//! The files as they were when a task began, and what has changed since.

pub mod comparison;
pub mod content;
pub mod generated;
pub mod git;
mod ignore_rules;
mod listing;
mod patch;
pub mod refs;
mod start;
pub mod take;
mod work_tree;
