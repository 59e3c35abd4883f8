//! End-to-end tests: the built binary and the real Codex, against loopback stand-ins for OpenAI and Jev.
//!
//! [`support`] says how a test is put together. Each folder has the tests of one part of the product.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]
#![allow(clippy::disallowed_methods, reason = "a test reads files of its own making")]

#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod assertions;

mod clients;
mod decider;
mod evidence;
mod faults;
mod links;
mod privacy;
mod reports;
mod rooms;
mod routing;
mod screens;
mod startup;
mod verification;

/// The pair that Codex asks for by itself in a new world: the user's own model.
const HOST: &str = "gpt-6.3-astra/low";
const LUNA: &str = "gpt-6-luna/high";
const TERRA: &str = "gpt-6.1-terra/medium";
const SOL_LOW: &str = "gpt-6.2-sol/low";
const SOL: &str = "gpt-6.2-sol/high";

/// Makes two tests of each function that takes a `Transport`: one over HTTP, and one over a WebSocket.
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
