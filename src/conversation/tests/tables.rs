//! One thread's script, and the decisions and replies that it has to lead to.

use jiff::SignedDuration;

use super::simulation::Act::{self, *};
use super::simulation::{Client, Simulation, rules};
use crate::codex::launch::arguments::Interface;
use crate::conversation::{RunRules, SnapshotId, SnapshotJob};
use crate::jev::client::JevError;
use crate::ledger::records::RecordUpdate;
use crate::terms::Cause::{Environment, Reasoning, Scope, Slip};

/// Plays a script, and compares its trace: each call's pair with who chose it or why not, `back N` for each correction,
/// and each verdict.
#[track_caller]
fn check(script: &[Act], expected: &str) -> Simulation {
    let mut simulation = Simulation::new(rules());
    let mut client = Client::new("a", script);
    simulation.play(&mut client);
    assert_eq!(client.trace.join(", "), expected.split_whitespace().collect::<Vec<_>>().join(" "));
    simulation
}

#[test]
fn a_task_is_verified_only_with_a_reason() {
    check(&[Say, Tool, Answer, Pass], "luna/high jev, luna/high jev, PASS");
    check(&[Say, Answer, Pass], "luna/high jev, no_changes");
    check(&[PinTo("astra/low"), Say, Tool, Answer, Pass], "astra/low mandate, astra/low mandate, not_routed");
}

#[test]
fn a_failure_is_corrected_once_and_then_taken_over() {
    check(&[Say, Tool, Fail(Slip, 1), Answer, Pass], "luna/high jev, back 1, luna/high jev, PASS");
    check(
        &[Say, Tool, Fail(Slip, 1), Answer, Fail(Slip, 2), Tool, Answer, Fail(Slip, 3)],
        "luna/high jev, back 1, luna/high jev, back 2,
         astra/low takeover, astra/low takeover, FAIL cycles_exhausted",
    );
    check(&[Say, Tool, Fail(Environment, 1)], "luna/high jev, FAIL");
}

#[test]
fn some_failures_bring_a_takeover_sooner() {
    check(&[Say, Tool, Fail(Scope, 1), Answer, Pass], "luna/high jev, back 1, astra/low takeover, PASS scope");
    check(
        &[Say, Tool, Fail(Slip, 1), Answer, Fail(Slip, 1), Answer, Pass],
        "luna/high jev, back 1, luna/high jev, back 2, astra/low takeover, PASS repeated_defect",
    );
    check(
        &[PinTo("terra/low"), Say, Tool, Fail(Scope, 1), Answer, Pass],
        "terra/low mandate, back 1, terra/low mandate, PASS",
    );
}

#[test]
fn the_frontier_is_offered_once_after_sol_has_reasoned_wrongly() {
    check(
        &[JevPicks("sol/high"), Say, Tool, Fail(Reasoning, 1), JevPicks("astra/high"), Tool, Answer, Pass],
        "sol/high jev, back 1, astra/high jev, sol/low jev, PASS",
    );
    check(
        &[JevPicks("sol/high"), Say, Tool, Fail(Reasoning, 1), Answer, Fail(Reasoning, 1), Answer, Pass],
        "sol/high jev, back 1, sol/high jev, back 2, astra/high takeover, PASS frontier_avoided",
    );
    check(&[Say, Tool, Fail(Reasoning, 1), JevPicks("astra/high"), Answer], "luna/high jev, back 1, luna/high jev");
}

#[test]
fn a_takeover_runs_at_no_lower_an_effort_than_the_sol_that_failed() {
    check(
        &[JevPicks("sol/high"), Say, Tool, Fail(Slip, 1), JevPicks("luna"), Answer, Fail(Scope, 2), Answer],
        "sol/high jev, back 1, luna/high jev, back 2, astra/high takeover",
    );
}

#[test]
fn steering_starts_the_count_afresh() {
    check(
        &[Say, Tool, Fail(Scope, 1), Tool, Steer, Answer, Fail(Slip, 1)],
        "luna/high jev, back 1, astra/low takeover, luna/high jev, back 1",
    );
}

#[test]
fn a_retry_keeps_its_decision_unless_the_user_has_spoken() {
    check(&[Say, Cut, JevPicks("sol/high"), Tool, Answer], "luna/high jev, luna/high jev, sol/high jev");
    check(&[Say, Cut, JevPicks("sol/high"), Steer, Answer], "luna/high jev, sol/high jev");
}

#[test]
fn a_refused_pair_is_out_only_if_the_original_succeeds() {
    let refusal = Error(404, "model_not_found");
    check(&[Say, refusal.clone(), Tool, Answer], "luna/high jev, astra/low rejected, sol/low jev");
    check(&[Say, refusal.clone(), refusal, Say, Answer], "luna/high jev, astra/low rejected, luna/high jev");
}

#[test]
fn an_unavailable_pair_rests_for_five_minutes() {
    check(
        &[Say, Error(429, "usage_limit_reached"), Answer, WaitMinutes(4), Say, Answer, WaitMinutes(2), Say, Answer],
        "luna/high jev, astra/low unavailable, sol/low jev, luna/high jev",
    );
}

#[test]
fn a_fault_that_may_pass_is_tried_once_more_and_a_policy_block_never() {
    let oops = || Error(500, "server_error");
    check(&[Say, oops(), Answer], "luna/high jev, luna/high jev");
    check(&[Say, oops(), oops(), Answer], "luna/high jev, luna/high jev, astra/low unavailable");
    check(&[Say, Error(400, "cyber_policy")], "luna/high jev");
}

#[test]
fn an_incomplete_response_gives_way_to_the_host_unless_the_user_interrupted_it() {
    for reason in ["max_output_tokens", "a reason of tomorrow", ""] {
        for ending in [Incomplete(reason), IncompleteAfterTool(reason)] {
            check(&[Say, ending, Tool, Answer], "luna/high jev, astra/low unavailable, sol/low jev");
        }
    }
    check(&[Say, Incomplete("interrupted"), Steer, Answer], "luna/high jev, luna/high jev");
}

#[test]
fn a_final_failure_reaches_no_other_model_even_if_codex_retries() {
    for last in [Error(400, "invalid_prompt"), Error(429, "credit_balance_exhausted"), Incomplete("content_filter")] {
        check(&[Say, last.clone(), last.clone(), last.clone()], "luna/high jev, luna/high jev, luna/high jev");
        check(
            &[Say, Error(404, "model_not_found"), last.clone(), last],
            "luna/high jev, astra/low rejected, astra/low rejected",
        );
    }
}

#[test]
fn a_correction_that_meets_a_final_failure_is_given_up_and_never_sent_again() {
    let given_up = "luna/high jev, luna/high jev, back 1, luna/high jev, answered at 3";
    for last in [Error(400, "cyber_policy"), Error(429, "insufficient_quota"), Incomplete("content_filter")] {
        check(&[Say, Tool, Answer, Fail(Slip, 1), last, Pass], &format!("{given_up}, FAIL"));
    }
    // Codex runs the tool, and calls again.
    check(
        &[Say, Tool, Answer, Fail(Slip, 1), IncompleteAfterTool("content_filter"), Tool, Pass],
        &format!("{given_up}, answered at 3, FAIL"),
    );
}

#[test]
fn a_pair_that_keeps_breaking_off_or_stalling_gives_way_to_the_host() {
    for fault in [Cut, Interrupt, Error(400, "websocket_connection_limit_reached")] {
        check(
            &[Say, fault.clone(), fault, Tool, Answer],
            "luna/high jev, luna/high jev, astra/low unavailable, sol/low jev",
        );
    }
}

#[test]
fn a_correction_that_cannot_run_ends_the_turn_on_the_earlier_answer() {
    let limit = || Error(429, "usage_limit_reached");
    check(
        &[Say, Tool, Answer, Fail(Slip, 1), Tool, limit(), limit(), Pass],
        "luna/high jev, luna/high jev, back 1, luna/high jev, luna/high jev, astra/low unavailable,
         answered at 3, FAIL",
    );
    check(
        &[Say, Tool, Answer, Fail(Scope, 1), Interrupt, Interrupt, Interrupt, Pass],
        "luna/high jev, luna/high jev, back 1, astra/low takeover, astra/low takeover, answered at 3, FAIL scope",
    );
    let cut_short = || Incomplete("max_output_tokens");
    check(
        &[Say, Tool, Answer, Fail(Slip, 1), cut_short(), cut_short(), Pass],
        "luna/high jev, luna/high jev, back 1, luna/high jev, astra/low unavailable, answered at 3, FAIL",
    );
    // What the user asked for meanwhile is no correction of ours.
    check(
        &[Say, Tool, Answer, Fail(Slip, 1), Steer, limit(), limit()],
        "luna/high jev, luna/high jev, back 1, luna/high jev, astra/low unavailable",
    );
}

#[test]
fn a_refused_key_is_as_no_key() {
    check(
        &[JevFails(JevError::KeyRefused(401)), Say, Answer, JevPicks("luna"), Say, Answer],
        "astra/low key_refused, astra/low key_refused",
    );
    check(
        &[JevFails(JevError::KeyMissing(401)), Say, Answer, JevPicks("luna"), Say, Answer],
        "astra/low no_key, astra/low no_key",
    );
}

#[test]
fn an_unreachable_jev_is_skipped_until_the_next_task() {
    check(
        &[JevFails(JevError::Timeout), Say, Tool, Tool, Tool, JevPicks("luna"), Answer, Say, Answer],
        "terra/medium timeout, terra/medium timeout, terra/medium transport, terra/medium jev_skipped, luna/high jev",
    );
}

#[test]
fn interrupted_work_is_verified_with_the_next_task() {
    for interruption in [Interrupt, Escape] {
        let mut simulation = Simulation::new(rules());
        let mut client = Client::new("a", &[Say, Tool, interruption, Say, Tool, Pass, Say, Answer]);
        simulation.play(&mut client);
        assert_eq!(backlogs(&simulation), [(0, true), (1, false)]);
    }
}

/// Each checkpoint that was closed: its task, and whether it left a backlog.
fn backlogs(simulation: &Simulation) -> Vec<(u32, bool)> {
    simulation
        .checkpoints
        .iter()
        .map(|checkpoint| (checkpoint.task.0, checkpoint.backlog_state != crate::conversation::BacklogState::Empty))
        .collect()
}

#[test]
fn an_end_is_seen_by_the_hook_the_log_or_the_exit_of_exec_and_is_otherwise_in_doubt() {
    for (interface, script, was_seen) in [
        (Interface::Tui, &[Say, Tool, Answer, Pass][..], true),
        (Interface::Tui, &[Say, Tool, Interrupt, LogEnds], true),
        (Interface::Tui, &[Say, Tool, Interrupt, Say, Answer], false),
        (Interface::Exec, &[Say, Tool, Interrupt, Say, Answer], true),
    ] {
        let mut simulation = Simulation::new(RunRules { interface, ..rules() });
        simulation.play(&mut Client::new("a", script));
        let seen: Vec<_> = simulation.checkpoints.iter().map(|checkpoint| checkpoint.end_was_seen).collect();
        assert_eq!(seen, [was_seen], "{script:?}");
    }
}

#[test]
fn a_question_after_a_cancelled_verification_hands_the_work_on() {
    let mut simulation = Simulation::new(rules());
    let mut client = Client::new("a", &[Say, Tool, Escape, Say, Answer, Pass, Say, Tool, Pass]);
    simulation.play(&mut client);
    assert!(client.trace.join(", ").ends_with("no_changes, luna/high jev, PASS"), "{:?}", client.trace);
    assert_eq!(backlogs(&simulation), [(0, true), (1, true), (2, false)]);
}

#[test]
fn an_idle_thread_is_let_go_and_unfinished_work_outlasts_a_night() {
    let is_let_go =
        |simulation: &Simulation| simulation.records.iter().any(|record| matches!(record, RecordUpdate::TaskClosed(0)));
    let mut finished = check(&[Say, Tool, Pass, WaitMinutes(59)], "luna/high jev, PASS");
    assert!(!is_let_go(&finished));
    finished.wait(SignedDuration::from_mins(2));
    assert!(is_let_go(&finished));
    assert_eq!(finished.conversations.of_turn(&"a-1".into()), None);
    assert_eq!(finished.snapshots.last(), Some(&SnapshotJob::Discard(SnapshotId(0))));

    let waiting = check(&[Say, Tool, WaitMinutes(24 * 60), Answer, Pass], "luna/high jev, luna/high jev, PASS");
    assert_eq!(waiting.snapshots.len(), 1);
}

#[test]
fn a_thread_among_a_hundred_others_loses_nothing() {
    let mut simulation = Simulation::new(rules());
    let mut first = Client::new("first", &[Say, Tool, Fail(Scope, 1), Tool, Answer, Pass]);
    while first.trace.len() < 3 {
        simulation.step(&mut first);
    }
    for other in 0..100 {
        simulation.play(&mut Client::new(&other.to_string(), &[Say, Tool]));
    }
    simulation.play(&mut first);
    assert_eq!(first.trace[2..], ["astra/low takeover", "astra/low takeover", "PASS scope"]);
}

#[test]
fn a_conversation_is_private_from_what_it_touches_and_no_other_is() {
    let refused = "astra/low privacy_refusal";
    let mut simulation =
        check(&[Deny("shell"), Say, Tool, Answer, Say, Answer], &format!("luna/high jev, {refused}, {refused}"));
    let questions = simulation.records.iter().filter(|record| matches!(record, RecordUpdate::JevAsked(..)));
    assert_eq!(questions.count(), 1, "nor is it asked ahead");
    let mut other = Client::new("b", &[Say, Answer]);
    simulation.play(&mut other);
    assert_eq!(other.trace, ["luna/high jev"]);
    // The call that brings a tool's output has nothing of it in its state.
    check(&[Deny("Exit code"), Say, Tool, Tool, Answer], &format!("luna/high jev, luna/high jev, {refused}"));
}

fn played(script: &[Act]) -> (Simulation, Vec<String>) {
    let (mut simulation, mut client) = (Simulation::new(rules()), Client::new("a", script));
    simulation.play(&mut client);
    (simulation, client.trace)
}

#[test]
fn after_a_fail_a_thread_is_verified_until_it_passes_whatever_its_model() {
    let question = [PinTo("astra/low"), Say, Answer, Pass];
    let work = [Say, Tool, Pass];
    let (_, trace) = played(&[&[Say, Tool, Fail(Environment, 1)], &question[..], &work, &work].concat());
    let verdicts: Vec<_> = trace.iter().filter(|step| !step.contains('/')).collect();
    assert_eq!(verdicts, ["FAIL", "no_changes", "PASS", "not_routed"]);
}
