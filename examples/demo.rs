//! The real route-codex and the real Codex on a small coding task, with no account.
//! OpenAI and Jev are scripted stand-ins, so every choice, token and cost is simulated.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a demo tells its story on stdout")]
#![allow(clippy::disallowed_methods, reason = "it reads files of its own making")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::{Command, ExitCode, Stdio};

use support::programs::{build_folder, named_route_codex, route_codex};
use support::records::Verdict;
use support::story::{self, REQUEST};

fn main() -> ExitCode {
    if named_route_codex().is_none() {
        build();
    }
    // `cargo run --example demo -- planner` tells the other story.
    let (world, flags) = match std::env::args().nth(1).as_deref() {
        Some("planner") => (story::planned_world(), &["--planner", "host", "exec"][..]),
        _ => (story::world(), &["exec"][..]),
    };
    println!("\n$ route-codex {} \"{REQUEST}\"\n", flags.join(" "));
    let ran = world
        .command(route_codex())
        .args(flags)
        .arg(REQUEST)
        .stdout(Stdio::inherit())
        .stderr(Stdio::inherit())
        .status();
    let page = build_folder().join("demo.html");
    let html = world.shell("route-codex report last --html ../page.html && cat ../page.html");
    std::fs::write(&page, html.replace(world.project.to_str().unwrap(), "the demo, SIMULATED with scripted stand-ins"))
        .unwrap();
    println!("\nSIMULATED: OpenAI and Jev were scripted stand-ins, so these figures measure nothing.");
    println!("The run as a page: {}", page.display());
    if ran.unwrap().success() && world.task().verdict == Verdict::Pass { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn build() {
    println!("Building route-codex and, the first time, fetching Codex from npm.");
    // The examples are built too, so that the dependencies keep the features that they were just built with.
    let profile = (!cfg!(debug_assertions)).then_some("--release");
    let built = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--bins", "--examples"])
        .args(profile)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status();
    assert!(built.unwrap().success());
}
