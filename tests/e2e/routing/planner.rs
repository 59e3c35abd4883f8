//! A strong model plans and a cheap one does the work, and a busy flex tier gives way to the standard one.

use serde_json::{Value, json};

use crate::assertions::non_empty;
use crate::support::jev::{Answer, Asked, choose};
use crate::support::openai::{Reply, Seen, error, failure, judgement, patch, run, say, script};
use crate::support::records::{CallStatus, Comparison, Mode, Outcome, Role, Unverified};
use crate::support::story::{self, REQUEST};
use crate::support::world::{Transport, World};
use crate::{HOST, LUNA, on_both_transports};

on_both_transports!(the_planner_keeps_its_cache_across_a_handover, a_busy_flex_tier_gives_way_to_the_standard_one);

const WORKER: &str = "gpt-6-luna/max";
const INSTRUCTION: &str = "state your plan in words";

fn edit(file: &str) -> Reply {
    patch(&format!("*** Add File: {file}\n+text"))
}

fn hand_over_at_the_first_patch(world: &World) {
    world.jev.answer(|asked| {
        choose(if asked.conversation().to_string().contains("apply_patch") { "luna" } else { "astra" })
    });
}

#[test]
fn a_strong_model_plans_luna_edits_a_stall_goes_back_and_the_work_passes() {
    let world = story::planned_world();
    let ran = world.run(&["--planner", "host", "exec", REQUEST]).succeeded();
    ran.says("planning on astra/low, and finishing on luna/max")
        .says("Verdict PASS")
        .says("astra/low planned, and luna/max finished");
    assert_eq!(world.openai.pairs(), [HOST, HOST, WORKER, WORKER, WORKER, HOST, WORKER, WORKER]);
    assert_eq!(world.task().mode, Mode::Planned);
    for call in non_empty(world.openai.turns()) {
        assert_eq!(call.mentions(INSTRUCTION), call.pair() == HOST, "only the planner is told to plan");
    }
    assert!(world.files_holding(&world.path("codex"), INSTRUCTION).is_empty());
    let asked = &world.jev.asked()[0];
    let question = asked.question("route").unwrap();
    assert_contains!(question["instructions"].as_str().unwrap(), "Which stage");
    assert_eq!(question["criteria"].as_object().unwrap().len(), 2);
    world.run(&["report"]).says("Jev saw a change under way");
}

fn the_planner_keeps_its_cache_across_a_handover(transport: Transport) {
    let world = World::over(transport);
    world.configure("routing.planner = 'Host'");
    world.jev.route(&["astra", "astra", "luna", "astra"]);
    world.openai.script([run("true"), edit("a"), run("false"), say("Done.")]);
    world.run(&["exec", "work"]).succeeded();
    let planners = world.openai.calls(|call| call.is_turn() && call.pair() == HOST);
    assert_eq!(planners.len(), 3);
    let calls: Vec<_> = world.calls().into_iter().filter(|call| call.role == Some(Role::Planner)).collect();
    for two in non_empty(calls.windows(2)) {
        let (sent, cached) = (two[0].input_tokens.unwrap(), two[1].cached_tokens.unwrap());
        assert!(cached >= sent * 9 / 10, "of {sent} tokens, only {cached} were cached");
    }
    if transport == Transport::Http {
        assert!(planners[2].sent_input().starts_with(planners[1].sent_input()), "the planner's input was rewritten");
    }
}

#[test]
fn an_unsure_jev_leaves_the_work_with_the_planner_and_without_jev_there_is_none() {
    let world = World::new();
    world.jev.always(Answer::Choose("luna".into(), 0.51));
    world.run(&["--planner", "sol/high", "exec", "work"]).succeeded();
    assert_eq!(world.openai.pairs(), [crate::SOL]);
    world.configure("jev.enabled = false");
    world.run(&["--planner", "host", "exec", "work"]).succeeded().says("without Jev, which a planner needs");
}

#[test]
fn jev_sees_that_a_patch_landed_beside_a_failing_command() {
    let world = World::new();
    let both = "await tools.apply_patch('*** Begin Patch\\n*** Add File: a\\n+1\\n*** End Patch');
        text(await tools.exec_command({cmd: 'false', login: false}))";
    world.openai.script([script(both)]);
    world.run(&["exec", "work"]).succeeded();
    let statuses = |asked: &Asked| -> Value {
        let tools = asked.conversation()[0]["steps"][0].as_array().into_iter().flatten();
        tools.map(|tool| (tool["tool"].as_str().unwrap(), tool["status"].clone())).collect()
    };
    let asked: Vec<_> = world.jev.asked().iter().map(statuses).collect();
    assert!(asked.contains(&json!({"apply_patch": "completed", "exec_command": "failed"})), "{asked:?}");
    assert!(world.calls()[1].jev().asked_ahead);
}

#[test]
fn the_judge_sends_back_work_that_the_worker_edited_last() {
    for (edits, expected) in
        [(&["a", "b"][..], Outcome::PASS.after_corrections(1)), (&["a"], Outcome::unverified(Unverified::JudgeDoubts))]
    {
        let world = World::new();
        hand_over_at_the_first_patch(&world);
        world.openai.script(edits.iter().map(|file| edit(file)).chain([say("Done."), run("echo more >>a")]));
        world.openai.judge([judgement("unmet", "slip")]);
        world.run(&["--planner", "host", "exec", "work"]).succeeded();
        assert_eq!(world.outcome(), expected);
    }
}

#[test]
fn replay_and_tune_estimate_a_planner_from_where_the_first_patch_fell() {
    let world = World::new();
    world.openai.script([run("true"), edit("a"), run("true"), run("true"), run("true")]);
    world.shell("codex exec work");
    let replay = world.replay(&[]);
    let planned = replay.groups[0].route("with a planner");
    assert_eq!(planned.switches, 1);
    assert!(planned.against_own_model_range.unwrap().low < 0.0, "{planned:#?}");
    let cost = planned.cost_range_usd.unwrap();
    assert!(cost.low < cost.high, "{cost:?}");
    world.run(&["tune"]).says("route-codex --planner host");
    world
        .run(&["tune", "--", "-m", "gpt-6.2-sol", "-c", "model_reasoning_effort=low"])
        .succeeded()
        .never_says("--planner");
}

#[test]
fn replay_gives_each_turns_first_patch_to_the_planner() {
    let world = World::new();
    world.openai.script([edit("a"), say("Done."), edit("b")]);
    world.shell("codex exec work; codex exec resume --last more");
    assert_eq!(world.replay(&[]).groups[0].route("with a planner").switches, 3);
}

#[test]
fn a_comparison_holds_a_planner_against_the_pin_and_the_users_own_model() {
    let world = World::new();
    hand_over_at_the_first_patch(&world);
    world.write("tasks.toml", "[[task]]\nid = 't'\nprompt = 'work'\nfiles.x = ''\nchecks = ['test -e a']");
    world.openai.when(|call| (call.is_turn() && !call.has_item("custom_tool_call")).then(|| edit("a")));
    let compare = ["bench", "compare", "../tasks.toml", "--repeats", "1", "--yes", "--json", "--arm", "planner=host"];
    let results: Comparison = world.run(&compare).succeeded().record();
    let held: Vec<_> = results.planner_contrasts.iter().map(|one| (&*one.arm, &*one.against, one.tasks)).collect();
    assert_eq!(held, [("planner=host", crate::SOL_LOW, 1), ("planner=host", HOST, 1)]);
    assert_eq!(world.openai.pairs().iter().filter(|pair| *pair == WORKER).count(), 1);
}

fn a_busy_flex_tier_gives_way_to_the_standard_one(transport: Transport) {
    let in_a_stream = Reply { steps: vec![failure("flex_unavailable")], ..Reply::default() };
    for busy in [error(429, "flex_unavailable", "No room."), in_a_stream] {
        for is_the_judges in [false, true] {
            let mut world = World::over(transport);
            world.configure_codex("service_tier = 'flex'");
            let is_on_flex = |call: &Seen| call.service_tier() == Some("flex");
            let busy = busy.clone();
            world.openai.when(move |call| {
                let is_hit =
                    if is_the_judges { call.is_judge() } else { call.is_turn() && call.has_item("custom_tool_call") };
                (is_hit && is_on_flex(call)).then(|| busy.clone())
            });
            world.openai.script([run("touch a"), run("true")]);
            world.run(&["--require-pass", "exec", "work"]).succeeded().says("the flex tier had no room");
            let served = world.calls().into_iter().filter(|call| call.status == CallStatus::Completed);
            let on_flex: Vec<_> = served.map(|call| call.service_tier.as_deref() == Some("flex")).collect();
            assert_eq!(on_flex, [true, is_the_judges, is_the_judges, !is_the_judges]);
            for pair in non_empty(world.openai.pairs()) {
                assert_eq!(pair, LUNA);
            }
        }
    }
}
