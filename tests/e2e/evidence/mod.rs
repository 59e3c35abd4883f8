//! `prove`, `bench` and `tune`.

pub mod compare;
pub mod drafting;
pub mod prove;
pub mod replay;
pub mod tune;
