//! Which pair a call runs on, and what the upstream receives.

pub mod budgets;
pub mod calls;
pub mod cap;
pub mod efficiency;
pub mod look_alikes;
mod planner;
pub mod policy;
pub mod subagents;
pub mod switching;
pub mod websocket;
