//! `route-codex` runs the Codex CLI with a model chosen for each call, checks the work, and reports what it cost.
//!
//! Each top-level module is a *room*, which opens with a walk through it. `docs/architecture.md` says which rooms may
//! import which, and has the glossary. To read the code in the order in which it runs:
//!
//! - [`entry`] reads the command line and the config, and launches Codex, about which [`codex`] holds all that we
//!   assume.
//! - [`proxy`] receives each of Codex's model calls, and [`session`] hands it as an event to its [`conversation`].
//! - The conversation applies the rules in [`routing`], has [`jev`] choose a model and an effort, and notes the call
//!   for the [`ledger`].
//! - When a turn stops, [`checkpoint`] finds what it changed, and [`verification`] checks and judges that.
//! - Afterwards, [`history`] reads past calls back, [`report`] shows them, and [`mod@bench`] tests whether routing
//!   pays.
//!
//! [`decider`] is a separate service that asks Jev for a whole team. Beneath all the rooms lie [`terms`], the shared
//! vocabulary, and [`platform`], which alone knows the operating system.

mod bench;
mod checkpoint;
mod codex;
mod conversation;
mod decider;
mod entry;
mod history;
mod jev;
mod ledger;
mod platform;
mod proxy;
mod report;
mod routing;
mod session;
mod terms;
mod verification;

fn main() -> std::process::ExitCode {
    entry::main()
}

/// Configures a property test to run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Config::default() }
}
