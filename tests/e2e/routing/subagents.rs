//! Which sub-agents are routed, and how one that is unfinished bears on the verdict. Other tests spawn theirs with this
//! file's helpers.

use serde_json::{Value, json};

use crate::assertions::non_empty;
use crate::support::jev::{Asked, choose};
use crate::support::openai::{Reply, Seen, Step, error, items, run, say, stall};
use crate::support::records::{CallKind, CallStatus};
use crate::support::signal::Signal;
use crate::support::world::{Transport, World};
use crate::{HOST, LUNA, SOL, on_both_transports};

on_both_transports!(one_that_inherited_its_model_is_routed_from_the_users_request_and_its_own_rounds);

pub fn is_subagent(call: &Seen) -> bool {
    call.metadata()["subagent_kind"] == "thread_spawn" && !call.is_prewarm()
}

/// A reply that calls one of Codex's tools for working with sub-agents.
pub fn collaborate(tool: &str, arguments: Value) -> Reply {
    items([
        json!({"type": "function_call", "namespace": "collaboration", "name": tool, "arguments": arguments.to_string()}),
    ])
}

/// A reply that spawns the sub-agent `scout`, which inherits its model.
pub fn spawn_agent() -> Reply {
    spawn_with(json!({}))
}

fn spawn_with(mut arguments: Value) -> Reply {
    arguments["task_name"] = json!("scout");
    arguments["message"] = json!("Look around.");
    collaborate("spawn_agent", arguments)
}

/// Runs a task that runs a command, delegates, and ends once the sub-agent has given these replies and an answer.
/// Returns the pair and the decision of each of the sub-agent's calls.
fn delegate(world: &World, arguments: Value, replies: Vec<Reply>) -> Vec<String> {
    let answered = Signal::default();
    let mut answer = say("Found it.");
    answer.steps.push(Step::Raise(answered.clone()));
    let mut replies = replies.into_iter().chain([answer]);
    world.openai.when(move |call| if is_subagent(call) { replies.next() } else { None });
    world.openai.script([run("true"), spawn_with(arguments), say("Done.").before_completing([Step::Await(answered)])]);
    world.run(&["exec", "delegate"]).succeeded();
    assert_eq!(world.report().tasks.len(), 1);
    let recorded: Vec<_> = world.calls().into_iter().filter(|call| call.kind == CallKind::Subagent).collect();
    let sent = world.openai.calls(is_subagent);
    assert_eq!(recorded.len(), sent.len(), "the sub-agent's calls as recorded, and as sent");
    sent.iter().zip(recorded).map(|(sent, recorded)| format!("{} {}", sent.pair(), recorded.decision())).collect()
}

fn one_that_inherited_its_model_is_routed_from_the_users_request_and_its_own_rounds(transport: Transport) {
    let world = World::over(transport);
    world.jev.answer(|asked| choose(if asked.mentions("\"failed\"") { "sol/high" } else { "luna" }));
    assert_eq!(delegate(&world, json!({}), vec![run("false")]), [format!("{LUNA} jev"), format!("{SOL} jev")]);
    let asked = world.jev.asked();
    for asked in non_empty(&asked) {
        assert_contains!(asked.request(), "delegate");
        assert!(!asked.mentions("Look around"));
    }
    let first_of_its_own = |asked: &&Asked| asked.rounds() == 0 && asked.is_history_partial();
    assert_eq!(asked.iter().filter(first_of_its_own).count(), 1);
}

#[test]
fn one_whose_model_or_role_was_named_keeps_it_and_so_does_any_if_the_user_says_so() {
    for named in [
        json!({"model": "gpt-6.3-astra", "fork_turns": "none"}),
        json!({"agent_type": "explorer", "fork_turns": "none"}),
    ] {
        let decided = delegate(&World::new(), named, Vec::new());
        assert_eq!(decided.len(), 1, "{decided:?}");
        assert!(decided[0].contains("astra"), "{decided:?}");
        assert!(decided[0].ends_with(" mandate"), "{decided:?}");
    }
    let world = World::new();
    world.configure("routing.subagents = false");
    assert_eq!(delegate(&world, json!({}), Vec::new()), [format!("{HOST} bypass:subagent")]);
}

#[test]
fn a_model_that_fails_a_sub_agent_gives_way_to_the_host() {
    let decided = delegate(&World::new(), json!({}), vec![error(429, "usage_limit_reached", "No.")]);
    assert_eq!(decided, [format!("{LUNA} jev"), format!("{HOST} fallback:unavailable")]);
}

#[test]
fn one_that_was_interrupted_does_not_stand_in_the_way_of_a_verdict() {
    let begun = Signal::default();
    let in_a_tool = run("sleep 600").before_completing([Step::Raise(begun.clone())]);
    // An ephemeral thread has no log to tell of its end.
    for (times, reply, flags) in [(1, stall(&begun), &[][..]), (2, in_a_tool, &["--ephemeral"])] {
        let world = World::new();
        world.openai.when(move |call| is_subagent(call).then(|| reply.clone()));
        let go_on = Signal::default();
        let mut interrupt = collaborate("interrupt_agent", json!({"target": "scout"}));
        interrupt.steps.insert(0, Step::Await(go_on.clone()));
        world.openai.script([spawn_with(json!({"fork_turns": "none"})), interrupt, run("echo 42 >answer")]);
        let running = world.start(&[&["--require-pass", "exec"], flags, &["delegate"]].concat());
        begun.wait_for(times);
        go_on.raise();
        running.finish().succeeded();
    }
}

#[test]
fn one_that_is_between_retries_leaves_the_task_unverified() {
    let world = World::new();
    world.configure("routing.subagents = false");
    let refused = Signal::default();
    // Codex waits to retry for as long as the message says.
    let limit = json!({"code": "rate_limit_exceeded", "message": "Please try again in 50s."});
    let failed = Step::Event(json!({"type": "response.failed", "response": {"error": limit}}));
    let reply = Reply { steps: vec![failed, Step::Raise(refused.clone())], ..Reply::default() };
    world.openai.when(move |call| is_subagent(call).then(|| reply.clone()));
    let answer = say("Done.").before_completing([Step::Await(refused)]);
    world.openai.script([spawn_agent(), run("echo 42 >answer"), answer]);
    world.run(&["--require-pass", "exec", "delegate"]).exited(3).says("a sub-agent was still at work");
    let its_calls: Vec<_> = world.calls().into_iter().filter(|call| call.kind == CallKind::Subagent).collect();
    assert_eq!(its_calls.len(), 1, "{its_calls:?}");
    assert_ne!(its_calls[0].status, CallStatus::Completed);
    assert!(world.openai.calls(Seen::is_judge).is_empty());
}
