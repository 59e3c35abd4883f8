//! `report spend` beside ccusage, on the same logs.

use std::io::{BufWriter, Write};
use std::time::Instant;

use serde_json::json;

use crate::offline::measured;
use crate::support::programs::ccusage;
use crate::support::world::{Running, World};
use crate::{side_by_side, verdict};

pub const SESSIONS: usize = 500;
const CALLS_IN_A_SESSION: usize = 100;

pub fn beside_ccusage() {
    let world = World::new();
    for session in 0..SESSIONS {
        write_log(&world, session);
    }
    let theirs =
        || Running::of(world.command(ccusage()).args(["codex", "daily", "--json", "--offline"])).finish().succeeded();
    let totals = world.spend(&[]).totals;
    assert_eq!(totals.calls, SESSIONS * CALLS_IN_A_SESSION);
    assert_eq!(totals.output_tokens, theirs().json()["totals"]["outputTokens"]);
    let mut memory: f64 = 0.0;
    let [ours, theirs] = side_by_side(5, [true, false], |is_ours| {
        let started = Instant::now();
        if *is_ours {
            memory = memory.max(measured(&world, &["report", "spend", "--json"]).1);
        } else {
            theirs();
        }
        started.elapsed()
    });
    verdict("time for 1 GB of logs, against ccusage", ours / theirs, 1.0, &format!("{ours:.0} ms and {theirs:.0} ms"));
    verdict("memory, MB", memory, 100.0, "peak");
}

/// Writes one session's log of two megabytes, nearly all of them the output of tools.
pub fn write_log(world: &World, session: usize) {
    let (day, id) = (session % 28 + 1, format!("00000000-0000-7000-8000-{session:012}"));
    let file = format!("codex/sessions/2026/12/{day:02}/rollout-2026-12-{day:02}T00-00-00-{id}.jsonl");
    world.write(&file, "");
    let mut log = BufWriter::new(std::fs::File::create(world.path(&file)).unwrap());
    let mut write = |minute: usize, kind: &str, payload: &str| {
        let time = format!("2026-12-{day:02}T{:02}:{:02}:00.{session:03}Z", minute / 60, minute % 60);
        writeln!(log, r#"{{"timestamp":"{time}","type":"{kind}","payload":{payload}}}"#).unwrap();
    };
    write(0, "session_meta", &json!({"id": id, "cwd": "/project"}).to_string());
    write(0, "turn_context", r#"{"model":"gpt-5.5","effort":"high"}"#);
    let output = format!(
        r#"{{"type":"function_call_output","call_id":"c","output":{}}}"#,
        json!("a line of output\n".repeat(1100))
    );
    for call in 1..=CALLS_IN_A_SESSION {
        let tokens = |calls: usize| {
            let (input, output) = (calls * (20_000 + session), calls * 200);
            json!({"input_tokens": input, "cached_input_tokens": 0, "output_tokens": output, "total_tokens": input + output})
        };
        let info = json!({"last_token_usage": tokens(1), "total_token_usage": tokens(call)});
        write(call, "response_item", &output);
        write(call, "event_msg", &format!(r#"{{"type":"token_count","info":{info}}}"#));
    }
}
