//! This module words what is shown of a task while its run lasts, from its record and its running totals.
//!
//! The [`Recorder`](super::recorder::Recorder) asks for the [`footer`] while a task runs, and for the [`turn`]'s lines
//! when it stops. Both draw on [`words`] for verdicts and figures, and on [`quota`] for a ChatGPT plan's allowance.
//! Reports use those two as well, so that a thing is called the same everywhere.

pub mod footer;
pub mod quota;
pub mod turn;
pub mod words;
