//! Whatever Jev does, the task finishes, on the baseline, with a true record.

use serde_json::json;

use super::upstream_faults::alike;
use crate::support::dead_address;
use crate::support::jev::{Answer, hang};
use crate::support::openai::run;
use crate::support::world::{Ran, Transport, World};
use crate::{TERRA, on_both_transports};

on_both_transports!(
    a_slow_jev_is_given_up_on,
    a_lasting_refusal_is_told_once_with_its_remedy,
    a_useless_answer_costs_one_call_its_choice
);

/// Runs a task of four calls, and checks that each fell back to the baseline for the reason given.
fn four_calls(world: &World, decisions: [&str; 4]) -> Ran {
    world.openai.state.lock().calls.clear();
    world.openai.script(vec![run("true"); 3]);
    let ran = world.run(&["exec", "work"]).succeeded();
    assert_eq!(ran.stdout, "Done.\n");
    assert_eq!(world.openai.pairs(), [TERRA; 4]);
    assert_eq!(world.decisions(), decisions.map(|reason| format!("fallback:{reason}")));
    ran
}

fn a_slow_jev_is_given_up_on(transport: Transport) {
    let world = World::over(transport);
    world.configure("jev.deadline_ms = 200");
    for answer in [hang(), Answer::Trickle] {
        world.jev.always(answer);
        four_calls(&world, ["timeout", "timeout", "transport", "jev_skipped"]).says("config set jev.deadline_ms");
        assert_eq!(world.task().jev.cost_usd, None, "a request that timed out may have been billed");
    }
    alike(&world, &[], || vec![run("true")]).succeeded();
}

fn a_lasting_refusal_is_told_once_with_its_remedy(transport: Transport) {
    let mut world = World::over(transport);
    let told_once = |world: &World, status: Option<u16>, remedy: &str| {
        let ran = four_calls(world, ["transport", "jev_skipped", "jev_skipped", "jev_skipped"])
            .says(remedy)
            .never_says("ECHOED");
        assert_eq!(ran.stderr.lines().filter(|line| line.starts_with("  Note       Jev")).count(), 1);
        assert_eq!(world.calls()[0].jev().http_status, status);
        assert_eq!(world.task().jev.cost_usd, Some(0.0));
    };
    for (status, body, remedy) in
        [(403, "<html>ECHOED</html>", "firewall"), (402, "ECHOED", "top it up"), (429, "{}", "too many requests")]
    {
        world.jev.always(Answer::Raw(status, body.into()));
        told_once(&world, Some(status), remedy);
    }
    assert_eq!(world.jev.asked().len(), 3);
    world.configure("jev.model = 'jev-1.12.0'");
    told_once(&world, Some(400), "config set jev.model");
    world.set("TYPESAFE_BASE_URL", format!("http://{}", dead_address()));
    told_once(&world, None, "check your network");
}

fn a_useless_answer_costs_one_call_its_choice(transport: Transport) {
    let world = World::over(transport);
    let answers = [
        Answer::Overlaid(json!({"padding": "x".repeat(5 << 20)})),
        Answer::Overlaid(json!({"answers": {"route": {"type": "refusal"}}})),
        Answer::Overlaid(json!({"answers": {"route": {"type": "choice", "choice": "gpt-6.3-astra/high"}}})),
        Answer::Overlaid(json!({"model": "jev-1.16.0"})),
    ];
    world.jev.answer(move |asked| answers[asked.rounds()].clone());
    four_calls(&world, ["malformed", "malformed", "malformed", "version_mismatch"]).says("set jev.model");
}
