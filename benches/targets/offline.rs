//! Reports over a large store, and a replay of a large log.

use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::relay::{events, http_steps, world_answering};
use crate::spend::{SESSIONS, write_log};
use crate::support::openai::{message, run};
use crate::support::programs::route_codex;
use crate::support::world::World;
use crate::{megabytes, side_by_side, verdict};

const CALLS_IN_A_RUN: usize = 20;

/// The time that a command takes, and its peak memory in MB as last seen before it ended.
pub fn measured(world: &World, arguments: &[&str]) -> (Duration, f64) {
    let started = Instant::now();
    let mut child = world.command(route_codex()).args(arguments).stdout(Stdio::null()).spawn().unwrap();
    let status = format!("/proc/{}/status", child.id());
    let watcher = std::thread::spawn(move || {
        let peak = || {
            std::thread::sleep(Duration::from_millis(5));
            std::fs::read_to_string(&status).ok()?.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
        };
        std::iter::from_fn(peak).last().unwrap_or(0)
    });
    assert!(child.wait().unwrap().success());
    (started.elapsed(), megabytes(watcher.join().unwrap()))
}

/// A world whose store has so many calls, in copies of one real run that go back from it a minute apart.
fn world_with(calls: usize) -> World {
    let world = World::new();
    // The prewarm and the final answer are the other two calls.
    world.openai.script(vec![run("true"); CALLS_IN_A_RUN - 2]);
    world.run(&["exec", "work"]).succeeded();
    copy_back(&world, calls / CALLS_IN_A_RUN, "-n || ' minutes'");
    world
}

pub fn log() {
    let worlds = [100, 10_000].map(|tasks| {
        let world = World::new();
        world.openai.script([run("touch new")]);
        world.run(&["exec", "work"]).succeeded();
        copy_back(&world, tasks, "-n || ' minutes'");
        for session in 0..SESSIONS * tasks / 10_000 {
            write_log(&world, session);
        }
        world
    });
    let [few, many] = side_by_side(41, worlds.each_ref(), |world| measured(world, &["log"]).0);
    verdict(
        "log with 10,000 tasks and 1 GB of logs, against 100",
        many / few,
        2.0,
        &format!("{many:.1} and {few:.1} ms"),
    );
}

/// Makes so many runs of the one in the store. The nth copy is earlier by the given time.
fn copy_back(world: &World, runs: usize, earlier_by: &str) {
    let copies = format!("WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n + 1 < {runs})");
    let id = "printf('%012x', n * 2654435761 % 281474976710656)";
    let earlier = format!("strftime('%Y-%m-%dT%H:%M:%fZ', record ->> 'started_at', {earlier_by})");
    let moved = format!("json_set(record, '$.started_at', {earlier})");
    let parts = ["tasks", "calls", "jev_requests"]
        .map(|part| format!("{copies} INSERT INTO {part} SELECT {id}, number, {moved} FROM copy CROSS JOIN {part};"));
    let copied_runs = format!(
        "{copies} INSERT INTO runs SELECT {id}, unixepoch({earlier}) * 1000000, project, json_set(record, '$.id', {id}) FROM copy, runs;"
    );
    let store = rusqlite::Connection::open(world.path("ours/compass.db")).unwrap();
    store
        .execute_batch(&format!(
            "PRAGMA journal_mode = OFF; {copied_runs} {} PRAGMA journal_mode = WAL;",
            parts.concat()
        ))
        .unwrap();
    assert_eq!(store.query_row("SELECT count(*) FROM runs", [], |row| row.get(0)), Ok(runs as i64));
}

/// Measures what a day's budget adds to a call, in a small store and a large one. Both have a hundred runs from today.
pub fn budget() {
    let sides = [100, 100_000].map(|runs| {
        let (world, _) = world_answering(|| events("r", message("Done.")));
        world.run(&["exec", "hi"]).succeeded();
        copy_back(&world, runs, "iif(n < 100, '0 minutes', (-n - 2000) || ' minutes')");
        world.configure("budget.day_usd = 1000");
        let proxy = world.bare_proxy(&["--no-verify"]);
        (world, proxy)
    });
    let times = http_steps(&sides.each_ref().map(|(_, proxy)| proxy.url.as_str()), 10_000, 300);
    let detail = format!("{:.2} ms and {:.2} ms", times[1], times[0]);
    verdict("a call under a day's budget at 100,000 runs, against 100", times[1] / times[0], 1.1, &detail);
}

pub fn store() {
    let [small, large] = [1_000, 1_000_000].map(world_with);
    let [at_small, at_large] = side_by_side(101, [&small, &large], |world| measured(world, &["report", "last"]).0);
    verdict(
        "report last at 1,000,000 calls, against 1,000",
        at_large / at_small,
        2.0,
        &format!("{at_large:.1} ms and {at_small:.1} ms"),
    );

    summary(&small, &large);
}

fn summary(small: &World, large: &World) {
    const SUMMARY: &[&str] = &["report", "summary"];
    // The first summary has no sums to use, as after an upgrade.
    let (first, first_memory) = measured(large, SUMMARY);
    println!("  the first summary, which reads every row: {first:.2?}");
    let every_row = first.as_secs_f64() * 1000.0;

    let mut memory = first_memory;
    let [all, week] = side_by_side(5, [SUMMARY, &["report", "summary", "--since", "7d"]], |arguments| {
        // As in daily use, there is always a new run to take in.
        large.run(&["exec", "hi"]).succeeded();
        let (time, peak) = measured(large, arguments);
        memory = memory.max(peak);
        time
    });
    let detail = format!("{all:.0} ms and {every_row:.0} ms; the last week takes {week:.0} ms");
    verdict("summary of 1,000,000 calls, against the first", all / every_row, 0.1, &detail);
    let at_small = measured(small, SUMMARY).1;
    verdict("summary's memory, MB", memory, 100.0, &format!("peak; {at_small:.1} at 1,000 calls"));
}

pub fn replay() {
    let world = World::new();
    world.write("codex/sessions/rollout.jsonl", "");
    let mut log = BufWriter::new(std::fs::File::create(world.path("codex/sessions/rollout.jsonl")).unwrap());
    let mut write = |kind: &str, payload: &str| {
        writeln!(log, r#"{{"timestamp":"2026-12-01T00:00:00Z","type":"{kind}","payload":{payload}}}"#).unwrap()
    };
    write("session_meta", r#"{"id":"large"}"#);
    write("turn_context", r#"{"model":"gpt-6.2-sol","effort":"high"}"#);
    let output = json!({"type": "function_call_output", "call_id": "c", "output": "a line of output\n".repeat(1100)})
        .to_string();
    let calls = 2_000_000_000 / output.len();
    for call in 0..calls {
        let tokens = |input| json!({"input_tokens": input, "cached_input_tokens": 0, "output_tokens": 200});
        write("response_item", &output);
        write("event_msg", &json!({"type": "token_count", "info": {"last_token_usage": tokens(20_000 + call % 100 * 1000), "total_token_usage": tokens(call)}}).to_string());
    }
    drop(log);
    let (time, memory) = measured(&world, &["bench", "replay"]);
    verdict("memory for a 2 GB log, MB", memory, 100.0, &format!("{calls} calls in {time:.1?}"));
    assert_eq!(world.replay(&[]).groups[0].calls, calls);
}
