//! Tests of the commands that measure routing: `prove`, `bench` and `tune`.

mod compare;
mod drafting;
mod grading;
mod history;
mod prove;
mod replay;
mod tune;
