//! Tests of which pair each call runs on, and of what the upstream then receives.

mod budgets;
mod calls;
mod cap;
mod efficiency;
mod look_alikes;
mod planner;
mod policy;
pub mod subagents;
mod switching;
pub mod websocket;
