//! The built binary and the real Codex, against loopback stand-ins for OpenAI and Jev.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]
#![allow(clippy::disallowed_methods, reason = "a test reads files of its own making")]

#[path = "../support/mod.rs"]
mod support;

mod access;
mod app_server;
mod budgets;
mod certificates;
mod checks;
mod compare;
mod decider;
mod decider_bounds;
mod differential;
mod discovery;
mod drafting;
mod editors;
mod efficiency;
mod export;
mod failed_choices;
mod first_use;
mod footer;
mod going_round;
mod jaeger;
mod jev_faults;
mod judge;
mod launch;
mod limits;
mod litellm;
mod look_alikes;
mod machine_faults;
mod noisy_shell;
mod other_versions;
mod own_files;
mod policy;
mod prices;
mod privacy;
mod programs;
mod prove;
mod quota;
mod replay;
mod reports;
mod resume_line;
mod rooms;
mod routing;
mod same_as_plain;
mod sdks;
mod snapshot_timing;
mod snapshots;
mod subagents;
mod summary;
mod switching;
mod tui;
mod tune;
mod typed_input;
mod upstream_faults;
mod verification;
mod verification_bounds;
mod websocket;
mod wine;
mod wrappers;

const HOST: &str = "gpt-6.3-astra/low";
const LUNA: &str = "gpt-6-luna/medium";
const TERRA: &str = "gpt-6.1-terra/medium";
const SOL_LOW: &str = "gpt-6.2-sol/low";
const SOL: &str = "gpt-6.2-sol/high";

/// Makes a test of each function for each transport.
#[macro_export]
macro_rules! on_both_transports {
    ($($name:ident),+ $(,)?) => {
        mod over_http {
            $(#[test] fn $name() { super::$name($crate::support::world::Transport::Http) })+
        }
        mod over_websocket {
            $(#[test] fn $name() { super::$name($crate::support::world::Transport::WebSocket) })+
        }
    };
}
