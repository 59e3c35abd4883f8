//! `prove`, `bench` and `tune`.

pub mod compare;
pub mod drafting;
pub mod grading;
mod history;
pub mod prove;
pub mod replay;
pub mod tune;
