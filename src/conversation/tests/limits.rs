//! The user's limits, as a config writes them, and what each leaves of a task.

use serde::Deserialize;

use super::simulation::Act::{self, *};
use super::simulation::{Client, Simulation, rules};
use crate::conversation::RunRules;
use crate::jev::client::JevError;
use crate::routing::Policy;
use crate::routing::policy::{Budget, Settings};
use crate::terms::Cause::{Reasoning, Scope, Slip};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    routing: Policy,
    budget: Budget,
    corrections: Option<u8>,
}

#[track_caller]
fn check(config: &str, script: &[Act], expected: &str) {
    let Config { routing, budget, corrections } = toml::from_str(config).unwrap();
    let policy = Settings { routing, budget }
        .over(Policy { corrections: corrections.unwrap_or(Policy::default().corrections), ..Policy::default() });
    let mut client = Client::new("a", script);
    Simulation::new(RunRules { policy, ..rules() }).play(&mut client);
    assert_eq!(client.trace.join(", "), expected);
}

#[test]
fn past_a_budget_the_turn_goes_on_with_its_pairs_and_nothing_more_is_started() {
    let budget = "budget.task_usd = 2";
    let script = [JevPicks("sol/high"), Say, Spend(1), Tool, Spend(2), Tool, Answer, Fail(Slip, 1)];
    check(budget, &script, "sol/high jev, alert, terra/medium jev, terra/medium jev, FAIL");
    check(budget, &[Say, Tool, Spend(2), Fail(Scope, 1)], "luna/high jev, alert, FAIL");
    check(budget, &[Say, Tool, Spend(2), Pass], "luna/high jev, PASS");
    check(budget, &[PinTo("sol/high"), Say, Tool, Spend(2), Answer], "sol/high mandate, alert, sol/high mandate");
}

#[test]
fn a_baseline_outside_the_budgets_pairs_gives_way_to_the_first() {
    let config = "routing.baseline = 'host'\nbudget.task_usd = 0";
    check(config, &[JevFails(JevError::Timeout), Say, Answer], "alert, luna/high timeout");
}

#[test]
fn corrections_and_the_takeover_go_by_their_settings() {
    let twice = [Say, Tool, Fail(Slip, 1), Answer, Fail(Slip, 2)];
    check("corrections = 0", &twice, "luna/high jev, back 1, astra/low takeover, FAIL cycles_exhausted");
    let thrice = [&twice[..], &[Answer, Fail(Slip, 3), Answer]].concat();
    check(
        "corrections = 2",
        &thrice,
        "luna/high jev, back 1, luna/high jev, back 2, luna/high jev, back 3, astra/low takeover",
    );
    check("corrections = 1\nrouting.takeover = 'OFF'", &twice, "luna/high jev, back 1, luna/high jev, FAIL");
    check("corrections = 0\nrouting.takeover = 'off'", &twice[..3], "luna/high jev, FAIL");
    let by_sol = [JevPicks("sol/high"), Say, Tool, Fail(Scope, 1), Answer];
    check("routing.takeover = 'sol/low'", &by_sol, "sol/high jev, back 1, sol/low takeover");
}

#[test]
fn a_frontier_that_is_off_is_never_offered() {
    let script = [JevPicks("sol/high"), Say, Tool, Fail(Reasoning, 1), JevPicks("astra"), Answer];
    check("routing.frontier = 'off'", &script, "sol/high jev, back 1, sol/high jev");
}
