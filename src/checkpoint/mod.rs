//! Finds out what a task changed in the user's files, stores that as a checkpoint, and takes it back on request.
//!
//! # Five types that are easy to confuse
//!
//! | Type | What it is | How long it lives |
//! |---|---|---|
//! | [`Snapshot`] | All the watched folders, as of a task's start. It makes deltas. | One task |
//! | [`StartFiles`] | A part of a snapshot: what the files of one work tree held at the start. | One task |
//! | [`Delta`] | Each changed path's state before and after. A stored delta is a *checkpoint*. | Stored |
//! | [`CheckpointLabel`] | A checkpoint's id, task and time, without any of its content. | Stored |
//! | [`Change`] | Deltas as the judge reads them: a diff, and the names of what it omits. | One verification |
//!
//! Verification's `TrackedTask` owns the task's snapshot, beside other things that it notes when a task begins.
//!
//! # Words
//!
//! - A *root* is the project, or another folder that Codex lets the task write to.
//! - A *work tree* is a repository without those inside it, or a plain folder. Each root has at least one.
//! - A *watched* file is one that git tracks, or that no rule ignores. A rule that the task itself wrote hides only
//!   what looks like a tool's. No other file's content is stored, though the judge may get a *preview* of a new one.
//! - A [*stamp*](crate::platform::stamp::Stamp) is a file's size, time of change and id. A write changes it.
//! - A *step* is one edit that an undo or a redo is to make.
//!
//! # From a task's start to its checkpoint
//!
//! 1. [`take`] makes the snapshot: one [`work_tree`] for each repository or plain folder. Each has a [`listing`] of its
//!    files, their [`start_files`] and its [`refs`]. Meanwhile [`activity`] tells other processes where the task is at
//!    work.
//! 2. When an attempt ends, each work tree is listed again, and an [`edit_collector`] reads the [`content`] of what was
//!    written. What existing commits brought in is [`imported`], and is not the task's. The result is a [`delta`].
//! 3. [`authorship`] marks the edits that the agent's own patches explain, and takes out those of other tasks.
//! 4. [`checkpoints`] stores the delta, and [`change`] turns it into a [`patch`] for the judge.
//!
//! # Undo
//!
//! A [`series`] joins the checkpoints that are undone together. [`undo`] has [`restore`] plan the steps, and [`spare`]
//! leave out any that could lose an only copy. It stores what is about to be overwritten, and then [`mod@write`] takes
//! the steps.
//!
//! Throughout, [`git`] runs git, and [`generated`] recognises the files that tools write.
//!
//! [`Snapshot`]: take::Snapshot
//! [`StartFiles`]: start_files::StartFiles
//! [`Delta`]: delta::Delta
//! [`CheckpointLabel`]: checkpoints::CheckpointLabel
//! [`Change`]: change::Change

pub mod activity;
pub mod authorship;
pub mod change;
pub mod checkpoints;
pub mod content;
pub mod delta;
mod edit_collector;
pub mod generated;
pub mod git;
mod imported;
mod listing;
pub mod patch;
pub mod refs;
pub mod restore;
pub mod series;
pub mod spare;
mod start_files;
pub mod take;
pub mod undo;
mod work_tree;
pub mod write;
