//! Tests of `route-codex decider serve`, the service that takes five fields about a task and picks a branch.

mod bounds;
mod service;
