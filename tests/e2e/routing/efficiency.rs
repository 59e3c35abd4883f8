//! What makes routing cheap: asking Jev ahead, and changing effort without losing the cache.

use serde_json::json;

use crate::support::each;
use crate::support::jev::choose;
use crate::support::openai::{Seen, error, run, script};
use crate::support::world::{Transport, World};
use crate::{LUNA, SOL, on_both_transports};

on_both_transports!(
    jev_is_asked_while_the_tool_runs,
    efforts_share_one_cache,
    a_refused_update_gives_way_to_the_top_level_effort
);

fn jev_is_asked_while_the_tool_runs(transport: Transport) {
    let world = World::over(transport);
    world.jev.answer(|asked| {
        choose(if asked.body["state"]["visible_conversation"].to_string().contains("failed") {
            "sol/high"
        } else {
            "luna"
        })
    });
    let hides_its_exit_code = script("await tools.exec_command({cmd: 'true', login: false})");
    world.openai.script([run("until test -f go; do sleep 0.05; done; exit 1"), hides_its_exit_code]);
    let running = world.start(&["--no-verify", "exec", "--ephemeral", "go"]);
    world.jev.was_asked.wait_for(3);
    assert_eq!(world.openai.turns().len(), 1);
    world.write("project/go", "");
    running.finish().succeeded();

    // With no log, the second tool's status is `unknown`, which was not asked about, so Jev is asked then.
    assert_eq!(world.openai.pairs(), [LUNA, SOL, SOL]);
    assert_eq!(
        world.calls().iter().map(|call| call["jev"]["asked_ahead"] == true).collect::<Vec<_>>(),
        [true, true, false]
    );
    let (task, asked) = (world.task(), world.jev.asked());
    assert_eq!((asked.len(), each(&task["unused_jev_requests"]).len()), (6, 3));
    let billed: usize = asked.iter().map(|asked| 250 + asked.body.to_string().len() / 4).sum();
    assert!((task["jev"]["cost_usd"].as_f64().unwrap() - billed as f64 * 0.042e-6).abs() < 1e-12);
}

fn three_efforts(transport: Transport) -> World {
    let world = World::over(transport);
    world.configure("routing.pairs = ['sol/low', 'sol/medium', 'sol/high']");
    world.jev.route(&["sol/low", "sol/high", "sol/high", "sol/medium"]);
    world.openai.script([run("echo 1"), run("echo 2"), run("echo 3")]);
    world
}

fn efforts(calls: &[Seen]) -> Vec<String> {
    calls
        .iter()
        .map(|call| {
            format!(
                "{} as {}",
                call.body["reasoning"]["effort"].as_str().unwrap(),
                call.pair().rsplit('/').next().unwrap()
            )
        })
        .collect()
}

fn efforts_share_one_cache(transport: Transport) {
    let world = three_efforts(transport);
    world.run(&["exec", "go"]).succeeded();
    let calls = world.openai.turns();
    assert_eq!(efforts(&calls), ["low as low", "low as high", "low as high", "low as medium"]);
    assert!(calls.windows(2).all(|two| two[1].input.starts_with(&two[0].input) && two[0].socket == two[1].socket));
    let recorded = world.calls();
    assert!(recorded.windows(2).all(|two| two[1]["cached_tokens"] == two[0]["input_tokens"].as_u64().unwrap()));
    assert_eq!((&recorded[3]["effort"], &recorded[3]["top_level_effort"]), (&json!("medium"), &json!("low")));

    world.jev.route(&["sol/high"]);
    world.run(&["exec", "resume", "--last", "more"]).succeeded();
    assert_eq!(efforts(&world.openai.turns()[4..]), ["high as high"]);
}

fn a_refused_update_gives_way_to_the_top_level_effort(transport: Transport) {
    let world = three_efforts(transport);
    world.openai.when(|call| {
        call.items("configuration_update")
            .next()
            .map(|_| error(400, "subscription_sharing_unsupported_capability", "No."))
    });
    world.run(&["exec", "go"]).succeeded().says("refused configuration_update");
    assert_eq!(
        efforts(&world.openai.turns()),
        ["low as low", "low as high", "low as low", "high as high", "medium as medium"]
    );
    assert_eq!(world.decisions(), ["jev", "jev", "fallback:rejected", "jev", "jev"]);
}
