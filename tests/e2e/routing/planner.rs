//! A planner and a worker, and the flex tier.

use serde_json::{Value, json};

use crate::support::each;
use crate::support::jev::{Answer, choose};
use crate::support::openai::{Reply, Seen, error, failure, judgement, patch, run, say, script};
use crate::support::story::{self, REQUEST};
use crate::support::world::{Transport, World};
use crate::verification::corrections::outcome;
use crate::{HOST, LUNA, on_both_transports};

on_both_transports!(the_planner_keeps_its_cache_across_a_handover, a_busy_flex_tier_gives_way_to_the_standard_one);

const WORKER: &str = "gpt-6-luna/max";
const INSTRUCTION: &str = "state your plan in words";

fn edit(file: &str) -> Reply {
    patch(&format!("*** Add File: {file}\n+text"))
}

fn hand_over_at_the_first_patch(world: &World) {
    world.jev.answer(|asked| {
        choose(if asked.body["state"]["visible_conversation"].to_string().contains("apply_patch") {
            "luna"
        } else {
            "astra"
        })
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
    assert_eq!(world.task()["mode"], "planned");
    assert!(world.openai.turns().iter().all(|call| call.mentions(INSTRUCTION) == (call.pair() == HOST)));
    assert!(world.files_holding(&world.path("codex"), INSTRUCTION).is_empty());
    let question = world.jev.asked()[0].body["questions"]["route"].clone();
    assert!(
        question["instructions"].as_str().unwrap().contains("Which stage")
            && question["criteria"].as_object().unwrap().len() == 2
    );
    world.run(&["report"]).says("Jev saw a change under way");
}

fn the_planner_keeps_its_cache_across_a_handover(transport: Transport) {
    let world = World::over(transport);
    world.configure("routing.planner = 'Host'");
    world.jev.route(&["astra", "astra", "luna", "astra"]);
    world.openai.script([run("true"), edit("a"), run("false"), say("Done.")]);
    world.run(&["exec", "work"]).succeeded();
    let planners = world.openai.calls(|call| call.is_turn() && call.pair() == HOST);
    let input = |call: &Seen| each(&call.body["input"]).cloned().collect::<Vec<_>>();
    assert_eq!(planners.len(), 3);
    let calls: Vec<_> = world.calls().into_iter().filter(|call| call["role"] == "planner").collect();
    for pair in calls.windows(2) {
        assert!(
            pair[1]["cached_tokens"].as_u64() >= pair[0]["input_tokens"].as_u64().map(|input| input * 9 / 10),
            "{pair:?}"
        );
    }
    assert!(transport == Transport::WebSocket || input(&planners[2]).starts_with(&input(&planners[1])));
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
    let statuses = |state: &Value| -> Value {
        each(&state["visible_conversation"][0]["steps"][0])
            .map(|tool| (tool["tool"].as_str().unwrap(), tool["status"].clone()))
            .collect()
    };
    let asked: Vec<_> = world.jev.asked().iter().map(|asked| statuses(&asked.body["state"])).collect();
    assert!(asked.contains(&json!({"apply_patch": "completed", "exec_command": "failed"})), "{asked:?}");
    assert_eq!(world.calls()[1]["jev"]["asked_ahead"], true);
}

#[test]
fn the_judge_sends_back_work_that_the_worker_edited_last() {
    for (edits, expected) in
        [(&["a", "b"][..], json!(["PASS", null, 1, null])), (&["a"], json!(["UNVERIFIED", "judge_doubts", 0, null]))]
    {
        let world = World::new();
        hand_over_at_the_first_patch(&world);
        world.openai.script(edits.iter().map(|file| edit(file)).chain([say("Done."), run("echo more >>a")]));
        world.openai.judge([judgement("unmet", "slip")]);
        world.run(&["--planner", "host", "exec", "work"]).succeeded();
        assert_eq!(outcome(&world), expected);
    }
}

#[test]
fn replay_and_tune_estimate_a_planner_from_where_the_first_patch_fell() {
    let world = World::new();
    world.openai.script([run("true"), edit("a"), run("true"), run("true"), run("true")]);
    world.shell("codex exec work");
    let replay = world.run(&["bench", "replay", "--json"]).json();
    let planned = each(&replay["groups"][0]["routes"]).find(|route| route["route"] == "with a planner").unwrap();
    assert_eq!(planned["switches"], 1);
    assert!(planned["against_own_model_range"]["low"].as_f64().unwrap() < 0.0, "{planned}");
    assert!(planned["cost_range_usd"]["low"].as_f64() < planned["cost_range_usd"]["high"].as_f64());
    world.run(&["tune"]).says("route-codex --planner host");
    world.run(&["tune", "--", "-m", "gpt-6.2-sol", "-c", "model_reasoning_effort=low"]).never_says("--planner");
}

#[test]
fn a_comparison_holds_a_planner_against_the_pin_and_the_users_own_model() {
    let world = World::new();
    hand_over_at_the_first_patch(&world);
    world.write("tasks.toml", "[[task]]\nid = 't'\nprompt = 'work'\nfiles.x = ''\nchecks = ['test -e a']");
    world.openai.when(|call| (call.is_turn() && call.items("custom_tool_call").next().is_none()).then(|| edit("a")));
    let compare = ["bench", "compare", "../tasks.toml", "--repeats", "1", "--yes", "--json", "--arm", "planner=host"];
    let results = world.run(&compare).succeeded().json();
    let held: Value =
        each(&results["planner_contrasts"]).map(|one| json!([one["arm"], one["against"], one["tasks"]])).collect();
    assert_eq!(held, json!([["planner=host", crate::SOL_LOW, 1], ["planner=host", HOST, 1]]));
    assert_eq!(world.openai.pairs().iter().filter(|pair| *pair == WORKER).count(), 1);
}

fn a_busy_flex_tier_gives_way_to_the_standard_one(transport: Transport) {
    let in_a_stream = Reply { steps: vec![failure("flex_unavailable")], ..Reply::default() };
    for busy in [error(429, "flex_unavailable", "No room."), in_a_stream] {
        for is_the_judges in [false, true] {
            let mut world = World::over(transport);
            world.configure_codex("service_tier = 'flex'");
            let is_on_flex = |call: &Seen| call.body["service_tier"] == "flex";
            let busy = busy.clone();
            world.openai.when(move |call| {
                let is_hit = if is_the_judges {
                    call.is_judge()
                } else {
                    call.is_turn() && call.items("custom_tool_call").next().is_some()
                };
                (is_hit && is_on_flex(call)).then(|| busy.clone())
            });
            world.openai.script([run("touch a"), run("true")]);
            world.run(&["--require-pass", "exec", "work"]).succeeded().says("the flex tier had no room");
            let served = world.calls().into_iter().filter(|call| call["status"] == "completed");
            let on_flex: Vec<_> = served.map(|call| call["service_tier"] == "flex").collect();
            assert_eq!(on_flex, [true, is_the_judges, is_the_judges, !is_the_judges]);
            assert!(world.openai.pairs().iter().all(|pair| pair == LUNA));
        }
    }
}
