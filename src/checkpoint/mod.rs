//! What a task changed: taking the files' state, comparing, keeping the result as a checkpoint, and restoring.
//!
//! [`take`] notes the files when a task starts, and later gives a [`delta`]: each changed path's state before and after. The
//! judge reads that as a [`change`]. [`checkpoints`] stores it, and a [`series`] joins several. To take one back, [`undo`] has
//! [`restore`] plan the steps and [`spare`] leave out any that could lose an only copy, and then [`mod@write`] carries them out.

pub mod activity;
mod arrivals;
pub mod authorship;
pub mod change;
pub mod checkpoints;
mod comparison;
pub mod content;
pub mod delta;
pub mod generated;
pub mod git;
mod ignore_rules;
mod listing;
mod merge;
pub mod patch;
pub mod refs;
pub mod restore;
pub mod series;
pub mod spare;
mod start;
pub mod take;
pub mod undo;
mod work_tree;
pub mod write;
