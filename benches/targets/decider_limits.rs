//! The decider at its limits: more requests than it can answer, and the largest body that it takes.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use crate::support::RUNTIME;
use crate::support::bare_proxy::memory;
use crate::support::decider::{decision_request, reply};
use crate::support::jev::{Answer, choose};
use crate::support::world::World;
use crate::{median_ms, megabytes, verdict};

const BODY_BYTES: usize = 4_190_000;

/// Counts the calls paid for in vain at fifty requests a second for fifteen seconds, where a Jev that takes one second
/// allows 32.
pub fn overload() {
    let world = World::new();
    world.jev.always(Answer::After(Duration::from_secs(1), Box::new(choose("simple"))));
    let decider = world.decider(&[]);
    let replies = RUNTIME.block_on(join_all((0..750).map(async |number| {
        tokio::time::sleep(Duration::from_millis(20) * number).await;
        let started = Instant::now();
        (reply(decider.request(decision_request(&[], None))).await.0, started.elapsed())
    })));
    let (answers, refusals): (Vec<_>, Vec<_>) = replies.into_iter().partition(|(status, _)| *status == 200);
    let (paid, answered) = (world.jev.asked().len(), answers.len());
    let [answer, refusal] = [answers, refusals].map(|replies| median_ms(replies.iter().map(|reply| reply.1).collect()));
    let detail = format!("{paid} and {answered}; an answer takes {answer:.0} ms, and a refusal {refusal:.0} ms");
    verdict("paid calls past capacity, against answers", paid as f64 / answered as f64, 1.05, &detail);
}

/// Measures the memory for the largest body, in several shapes. Most are many of something small, which takes more room
/// parsed than written.
pub fn largest_body() {
    let world = World::new();
    world.jev.always(choose("simple"));
    let request = decision_request(&["MARK"], None).to_string();
    let many = |item: &str| item.repeat(BODY_BYTES / item.len());
    let after = |start: &str, filling: String| request.replacen(start, &format!("{start}{filling}"), 1);
    let round = r#"{"branch_id":"a","user":[{"kind":"text","text":"a"}],"status":"failed","steps":[[]]},"#;
    let rounds_of = |step: &str| {
        let long_round = round.replace("[[]]", &format!("[{}[]]", step.repeat(BODY_BYTES / 100 / step.len() - 50)));
        after(r#""visible_conversation":["#, long_round.repeat(100))
    };
    let branches = (0..BODY_BYTES / 12).map(|number| format!(r#""{number:x}":"a","#)).collect();
    for (shape, body) in [
        ("one text", after("MARK", many("x"))),
        ("rounds", after(r#""visible_conversation":["#, many(round))),
        ("steps", rounds_of(r#"[{"kind":"text","text":""}],"#)),
        ("empty steps", rounds_of("[],")),
        ("steps in one round", after(r#""steps":["#, many("[],"))),
        ("branches", after(r#""branches":{"#, branches)),
        ("numbers in place of a text", request.replace(r#""MARK""#, &format!("[{}0]", many("0,")))),
        ("a text in place of a flag", request.replace("false", &format!("\"{}\"", many("\x7f")))),
    ] {
        let decider = world.decider(&[("JEV_REQUEST_TIMEOUT_SECONDS", "60")]);
        let idle = megabytes(memory(decider.process.id(), "VmHWM"));
        let (status, _) = decider.decide(body);
        let peak = megabytes(memory(decider.process.id(), "VmHWM"));
        verdict(
            &format!("memory for 4 MB of {shape}, MB"),
            peak,
            60.0,
            &format!("peak; {idle:.1} when idle; status {status}"),
        );
    }
}
