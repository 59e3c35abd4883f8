//! Routing stays cheap: Jev is asked while a tool runs, and a change of effort keeps the prompt cache.

use crate::assertions::{assert_close, non_empty};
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
    world
        .jev
        .answer(|asked| choose(if asked.conversation().to_string().contains("failed") { "sol/high" } else { "luna" }));
    let hides_its_exit_code = script("await tools.exec_command({cmd: 'true', login: false})");
    world.openai.script([run("until test -f go; do sleep 0.05; done; exit 1"), hides_its_exit_code]);
    let running = world.start(&["--no-verify", "exec", "--ephemeral", "go"]);
    world.jev.was_asked.wait_for(3);
    assert_eq!(world.openai.turns().len(), 1);
    world.write("project/go", "");
    running.finish().succeeded();

    // An ephemeral thread has no log, so the second tool's status is `unknown`. Jev was not asked about that
    // ahead, and is asked then.
    assert_eq!(world.openai.pairs(), [LUNA, SOL, SOL]);
    assert_eq!(world.calls().iter().map(|call| call.jev().asked_ahead).collect::<Vec<_>>(), [true, true, false]);
    let (task, asked) = (world.task(), world.jev.asked());
    assert_eq!(asked.len(), 6);
    assert_eq!(task.unused_jev_requests.len(), 3);
    let billed: usize = asked.iter().map(|asked| 250 + asked.body.to_string().len() / 4).sum();
    assert_close(task.jev.cost_usd.unwrap(), billed as f64 * 0.042e-6, 1e-12);
}

/// A world scripted for four calls, all on Sol, at three different efforts.
fn three_efforts(transport: Transport) -> World {
    let world = World::over(transport);
    world.configure("routing.pairs = ['sol/low', 'sol/medium', 'sol/high']");
    world.jev.route(&["sol/low", "sol/high", "sol/high", "sol/medium"]);
    world.openai.script([run("echo 1"), run("echo 2"), run("echo 3")]);
    world
}

/// Each call as `TOP as REAL`: its top-level effort, and the one that is in force after any update.
fn efforts(calls: &[Seen]) -> Vec<String> {
    calls
        .iter()
        .map(|call| format!("{} as {}", call.top_level_effort(), call.pair().rsplit('/').next().unwrap()))
        .collect()
}

fn efforts_share_one_cache(transport: Transport) {
    let world = three_efforts(transport);
    world.run(&["exec", "go"]).succeeded();
    let calls = world.openai.turns();
    assert_eq!(efforts(&calls), ["low as low", "low as high", "low as high", "low as medium"]);
    for two in non_empty(calls.windows(2)) {
        assert!(two[1].input.starts_with(&two[0].input), "a call's input does not extend the one before");
        assert_eq!(two[0].socket, two[1].socket);
    }
    let recorded = world.calls();
    for two in non_empty(recorded.windows(2)) {
        assert_eq!(two[1].cached_tokens.unwrap(), two[0].input_tokens.unwrap());
    }
    assert_eq!(recorded[3].effort.as_deref(), Some("medium"));
    assert_eq!(recorded[3].top_level_effort.as_deref(), Some("low"));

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
