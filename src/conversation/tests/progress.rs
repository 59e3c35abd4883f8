//! What the footer is told as a script goes by.

use super::simulation::Act::{self, *};
use super::simulation::{Client, Simulation, rules};
use crate::terms::Cause::{Scope, Slip};

/// Plays a script, looks at the footer after every step, and compares each change.
#[track_caller]
fn check(script: &[Act], expected: &[&str]) -> Simulation {
    let mut simulation = Simulation::new(rules());
    let mut client = Client::new("a", script);
    let mut seen = Vec::new();
    while simulation.step(&mut client) {
        seen.extend(simulation.conversations.progress(&"a".into(), false, None).map(|progress| {
            let phase = progress.phase.map(|phase| format!(" {phase:?}")).unwrap_or_default();
            format!("{} {}{phase}", progress.task, progress.pair.family().unwrap())
        }));
    }
    seen.dedup();
    assert_eq!(seen, expected);
    simulation
}

#[test]
fn the_footer_follows_the_pair_and_the_stage() {
    check(
        &[Say, Tool, JevPicks("sol"), Answer, Fail(Slip, 1), Answer, Fail(Scope, 2), Answer, Pass, Say, Answer],
        &[
            "0 luna",
            "0 luna Verifying",
            "0 luna Correction { cycle: 1, most: 1 }",
            "0 sol Correction { cycle: 1, most: 1 }",
            "0 sol Verifying",
            "0 sol LastAttempt",
            "0 astra LastAttempt",
            "0 astra Verifying",
            "0 astra",
            "1 astra",
            "1 sol",
        ],
    );
}

#[test]
fn an_idle_thread_is_not_verifying_and_another_thread_shows_nothing_of_it() {
    let simulation = check(&[Say, Tool, Answer, Escape], &["0 luna", "0 luna Verifying"]);
    assert_eq!(simulation.conversations.progress(&"a".into(), true, None).unwrap().phase, None);
    assert_eq!(simulation.conversations.progress(&"b".into(), false, None), None);
}

#[test]
fn the_users_threads_are_remembered_after_their_conversations() {
    let mut simulation = Simulation::new(rules());
    let mut first = Client::new("a", &[Say, Answer, Pass]);
    simulation.play(&mut first);
    simulation.play(&mut Client::new("b", &[Say, Answer, Pass]));
    first.go_on(&[Say, Answer, Pass]);
    simulation.play(&mut first);
    let mut scout = first.subagent("scout");
    scout.go_on(&[Answer, WaitMinutes(120)]);
    simulation.play(&mut scout);
    assert_eq!(simulation.conversations.recent_threads(), ["a".into(), "b".into()]);
}
