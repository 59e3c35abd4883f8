//! Speed and memory against their targets, each as a ratio measured in one run.
//! `cargo bench` runs all; `cargo bench -- http store` runs some. It needs Linux and nginx.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]
#![allow(clippy::disallowed_methods, reason = "it reads files of its own making")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/mod.rs"]
mod support;

mod checks;
mod clients;
mod decider_limits;
mod offline;
mod processes;
mod relay;
mod snapshot;
mod spend;
mod threads;

use std::time::Duration;

fn main() {
    let sections: [(&str, fn()); 21] = [
        ("http", relay::http),
        ("websocket", relay::websocket),
        ("growth", relay::growth),
        ("memory", relay::memory),
        ("threads", threads::memory),
        ("parallel", clients::at_once),
        ("server", clients::one_after_another),
        ("wait", processes::wait_for_jev),
        ("planner", processes::planner),
        ("start", processes::whole_process),
        ("snapshot", snapshot::first_call),
        ("checks", checks::passing_task),
        ("undo", snapshot::undo),
        ("decider", processes::decider),
        ("overload", decider_limits::overload),
        ("body", decider_limits::largest_body),
        ("store", offline::store),
        ("log", offline::log),
        ("budget", offline::budget),
        ("replay", offline::replay),
        ("spend", spend::beside_ccusage),
    ];
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, measure) in
        sections.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|asked| asked == name))
    {
        println!("\n{name}");
        measure();
    }
}

/// Times each side so many rounds, and returns their medians in milliseconds. The sides take turns at going first,
/// which has a cost of its own.
fn side_by_side<Side, const N: usize>(
    rounds: usize,
    mut sides: [Side; N],
    mut timed: impl FnMut(&mut Side) -> Duration,
) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for index in (0..rounds).flat_map(|round| (0..N).map(move |turn| (round + turn) % N)) {
        times[index].push(timed(&mut sides[index]));
    }
    times.map(median_ms)
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

fn megabytes(kilobytes: usize) -> f64 {
    kilobytes as f64 * 1024.0 / 1e6
}

/// Prints a measured figure, and whether it meets its target.
fn verdict(what: &str, measured: f64, at_most: f64, detail: &str) {
    println!(
        "  {:<6} {what}: {measured:.2}, target {at_most} ({detail})",
        if measured <= at_most { "met" } else { "MISSED" }
    );
}
