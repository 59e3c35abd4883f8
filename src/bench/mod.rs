//! The `bench` room gathers evidence on whether routing works and pays, away from any run of the user's. There are
//! three kinds, and only the last may claim a saving:
//!
//! 1. [`prove`] forces switches of pair through a few short real sessions, to show that switching works at all.
//! 2. [`replay`] prices the user's past calls on other routes, which gives an estimate. [`tune`] turns that into
//!    recommended settings. Both lean on the [`published`] results of others.
//! 3. [`compare`] runs the same tasks on several arms, and measures what each costs and passes. Its tasks come from a
//!    file, from a [`draft`] of past commits, or from the user's [`past_requests`].
//!
//! `prove` and `compare` start real runs of this program through the [`Runner`], and read the reports of those runs.
//! Each command is set up in the `entry` room, and most end in a value that is shown as JSON or as a document.
//!
//! To *pin* a pair is to run every call on it, with no routing. The *pin to beat* is the cheap pair that does so well
//! in published results that routing is worth having only if it does better.
//!
//! A task in `compare`, `draft` and `past_requests` is a [`BenchTask`](compare::tasks::BenchTask). Its id is a name
//! from a task file, and not a [`TaskId`](crate::terms::TaskId).

pub mod compare;
pub mod draft;
pub mod past_requests;
pub mod prove;
mod published;
pub mod replay;
mod runner;
pub mod tune;

pub use runner::Runner;
