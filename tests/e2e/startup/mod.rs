//! Tests of installing, setting up and starting route-codex, and of how it stands in for Codex.

mod certificates;
mod config;
mod discovery;
mod first_use;
mod going_round;
mod launch;
mod other_versions;
mod packaging;
mod proxies;
mod same_as_plain;
mod typed_input;
mod wine;
mod without_jev;
mod wrappers;
