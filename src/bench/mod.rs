//! The evidence ladder, away from any user's run: a proof that switching works, an estimate from
//! history, and a controlled comparison. Only the last may claim a saving.
//!
//! [`prove`] forces switches through a short real session. [`replay`] prices past calls on other routes, and [`tune`] makes a
//! recommendation of that. [`compare`] runs the same tasks on several arms, through the [`runner`]; its tasks come from a file,
//! from a [`draft`] of past commits, or from [`past_requests`].

pub mod compare;
pub mod draft;
pub mod past_requests;
pub mod prove;
mod published;
pub mod replay;
mod runner;
pub mod tune;

pub use runner::Runner;
