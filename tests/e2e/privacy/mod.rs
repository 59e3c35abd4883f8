//! Tests of what never leaves the machine, and of who can reach route-codex while it runs.

pub mod access;
mod withholding;
