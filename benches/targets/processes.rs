//! Whole processes: the real Codex with and without us, and the decider under load.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::json;

use crate::support::RUNTIME;
use crate::support::bare_proxy::memory;
use crate::support::decider::{decision_request, reply};
use crate::support::jev::{Answer, JEV_KEY, choose};
use crate::support::openai::{run, script};
use crate::support::records::Call;
use crate::support::world::World;
use crate::{median_ms, megabytes, side_by_side, verdict};

const JEV_MS: f64 = 350.0;

fn with_a_slow_jev() -> World {
    let world = World::new();
    world.jev.always(Answer::After(Duration::from_secs_f64(JEV_MS / 1000.0), Box::new(choose("luna"))));
    world
}

/// Measures the wait for Jev in a tool step, from one call's arrival at the upstream to the next one's.
pub fn wait_for_jev() {
    let (world, arrivals) = (with_a_slow_jev(), Arc::new(Mutex::new(Vec::new())));
    let noted = arrivals.clone();
    world.openai.when(move |call| {
        if call.is_turn() {
            noted.lock().push(Instant::now());
        }
        None
    });
    let [plain, routed] = [World::run_plain, World::run].map(|start| {
        world.openai.script(vec![run("sleep 0.5"); 20]);
        start(&world, &["exec", "work"]).succeeded();
        median_ms(std::mem::take(&mut *arrivals.lock()).windows(2).map(|two| two[1] - two[0]).collect())
    });
    verdict(
        "wait in a tool step, against Jev's latency",
        (routed - plain) / JEV_MS,
        0.1,
        &format!("a step takes {routed:.0} ms, and {plain:.0} ms with plain Codex"),
    );
}

/// Measures a planner's cache and waits on a task of 30 calls, whose first edit is the twelfth. Each step runs a
/// command of one second.
pub fn planner() {
    let world = World::new();
    world.jev.answer(|asked| {
        let choice = choose(if asked.rounds() >= 12 { "luna" } else { "astra" });
        Answer::After(Duration::from_secs_f64(JEV_MS / 1000.0), Box::new(choice))
    });
    let edit = script(
        "await tools.apply_patch('*** Begin Patch\\n*** Add File: a\\n+1\\n*** End Patch');
         text(await tools.exec_command({cmd: 'sleep 1', login: false}))",
    );
    let [plain, planned] = [&["--off"][..], &["--planner", "host", "--no-verify"]].map(|flags| {
        world.openai.script([vec![run("sleep 1"); 11], vec![edit.clone()], vec![run("sleep 1"); 17]].concat());
        world.run(&[flags, &["exec", "work"]].concat()).succeeded();
        world.calls()
    });
    let cached = |calls: &[Call]| {
        let cached: u64 = calls[1..12].iter().map(|call| call.cached_tokens.unwrap()).sum();
        let input: u64 = calls[1..12].iter().map(|call| call.input_tokens.unwrap()).sum();
        cached as f64 / input as f64
    };
    let detail = format!("{:.3} and {:.3} of the input", cached(&plain), cached(&planned));
    verdict(
        "the cached share with no routing, against the planner's",
        cached(&plain) / cached(&planned),
        1.01,
        &detail,
    );
    let longest = planned[1..].iter().map(|call| call.routing_ms).max().unwrap() as f64;
    verdict("the longest wait in a tool step, against Jev's latency", longest / JEV_MS, 0.1, &format!("{longest} ms"));
}

pub fn whole_process() {
    for (what, world, target) in [("an instant Jev", World::new(), 1.10), ("Jev at 350 ms", with_a_slow_jev(), 1.25)] {
        let timed = |start: fn(&World, &[&str]) -> _| {
            let started = Instant::now();
            crate::support::world::Ran::succeeded(start(&world, &["exec", "hi"]));
            started.elapsed()
        };
        // Fills the discovery cache.
        timed(World::run);
        let [plain, routed] = side_by_side(41, [World::run_plain, World::run], |start| timed(*start));
        verdict(
            &format!("a warm one-call exec with {what}, against plain Codex"),
            routed / plain,
            target,
            &format!("{routed:.0} ms and {plain:.0} ms"),
        );
        assert_eq!(world.decisions(), ["jev"]);
    }
}

pub fn decider() {
    let world = with_a_slow_jev();
    let decider = world.decider(&[]);
    let request = decision_request(&[&*"An earlier request, and what came of it. ".repeat(10); 20], Some(19));
    let fields = ["branches", "latest_user", "visible_conversation", "history_partial", "assessment_from"];
    let state = fields.map(|field| format!("\"{field}\":{}", request[field])).join(",");
    let questions = json!({"branch": {"type": "choice", "criteria": request["branches"]}});
    let direct = format!(r#"{{"model":"typesafe/jev-1.13","state":{{{state}}},"questions":{questions}}}"#);
    let to_jev = || {
        decider
            .client
            .post(format!("http://{}/api/alpha/decisions", world.jev.address))
            .bearer_auth(JEV_KEY)
            .header("user-agent", "benchmark")
            .body(direct.clone())
    };
    let all_at_once = |request: &dyn Fn() -> reqwest::RequestBuilder| {
        let requests: Vec<_> = (0..32).map(|_| request()).collect();
        RUNTIME.block_on(join_all(requests.into_iter().map(async |request| {
            let started = Instant::now();
            assert_eq!(reply(request).await.0, 200);
            started.elapsed()
        })))
    };
    let (without, with): (Vec<_>, Vec<_>) =
        (0..15).map(|_| (all_at_once(&to_jev), all_at_once(&|| decider.request(&request)))).unzip();
    let added = median_ms(with.concat()) - median_ms(without.concat());
    verdict("added at 32 at once, against the upstream's time", added / JEV_MS, 0.05, &format!("{added:.1} ms"));
    verdict("memory, MB", megabytes(memory(decider.process.id(), "VmHWM")), 30.0, "peak");
}
