//! `route-codex` runs the Codex CLI with a model chosen for each call, checks the work, and reports
//! what it cost. `docs/architecture.md` is the map of these rooms.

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

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Config::default() }
}
