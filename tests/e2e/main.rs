//! The built binary and the real Codex, against loopback stand-ins for OpenAI and Jev.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]
#![allow(clippy::disallowed_methods, reason = "a test reads files of its own making")]

#[path = "../support/mod.rs"]
mod support;

mod clients;
mod decider;
mod evidence;
mod faults;
mod privacy;
mod reports;
mod rooms;
mod routing;
mod screens;
mod startup;
mod verification;

const HOST: &str = "gpt-6.3-astra/low";
const LUNA: &str = "gpt-6-luna/high";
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
