//! `prove` and `bench`, the commands that gather evidence about routing.
//!
//! The experiments themselves are in the [`bench`](crate::bench) room. Each module here reads one command's arguments
//! and the user's settings, checks what it can before any money is spent, and starts the experiment:
//!
//! - [`prove`] tests that the account can switch models.
//! - [`replay`] estimates what past sessions would have cost on other routes.
//! - [`compare`] runs the same tasks routed and on pinned pairs, which [`arms`] chooses.
//! - [`tasks`] prints a file of tasks for a comparison.
//!
//! [`shared`] has the flags and the setup that several of them need.

mod arms;
pub mod compare;
pub mod prove;
pub mod replay;
mod shared;
pub mod tasks;
