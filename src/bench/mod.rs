//! The evidence ladder, away from any user's run: a proof that switching works, an estimate from
//! history, and a controlled comparison. Only the last may claim a saving.

pub mod compare;
pub mod draft;
pub mod past_requests;
pub mod prove;
mod published;
pub mod replay;
mod runner;
pub mod tune;

pub use runner::Runner;
