//! Reads the records of the proof's sessions, and gives each check a result and its evidence. It is pure.

use super::plan::ProofPlan;
use crate::bench::runner::FinishedRun;
use crate::ledger::lines::words::known;
use crate::ledger::proof::{ProofCheck, ProofOutcome, ProofStanding, Switch};
use crate::ledger::records::CallRecord;
use crate::platform::text::counted;
use crate::terms::{CallKind, CallStatus, Effort, Pair, PairSource, ThreadId};

/// The sessions of one proof, from which its checks are judged. A session is `None` if it was not started, or did not
/// end in time.
pub struct ProofRuns<'a> {
    plan: &'a ProofPlan,
    /// The word that only the last file of the chain holds. An answer that has it shows that tool results got through.
    word: String,
    /// The session that follows the chain of files, and switches pair at every call.
    tool_loop: Option<FinishedRun>,
    /// The session whose answer is interrupted. `Some(None)` means that it was started and did not stop, which fails
    /// the check.
    pub interrupted: Option<Option<FinishedRun>>,
    /// The session that resumes after the interrupt, and compacts on the host.
    pub compacted: Option<FinishedRun>,
    /// The session that compacts on [`ProofPlan::compaction`].
    pub compacted_off_host: Option<FinishedRun>,
    /// The session that spawns a sub-agent.
    pub delegated: Option<FinishedRun>,
}

/// The outcome of one of the proof's checks, and the evidence for it in words.
type OutcomeWithEvidence = (ProofOutcome, String);

impl<'a> ProofRuns<'a> {
    pub fn new(plan: &'a ProofPlan, word: String, tool_loop: Option<FinishedRun>) -> Self {
        Self { plan, word, tool_loop, interrupted: None, compacted: None, compacted_off_host: None, delegated: None }
    }

    /// The tool loop's thread, if that session ended well.
    pub fn thread_to_resume(&self) -> Option<ThreadId> {
        let run = self.tool_loop.as_ref().filter(|run| run.report.run.exit_code == Some(0))?;
        forced_calls(Some(run)).first()?.thread.clone()
    }

    /// The proof has failed if any check fails, is proven if every required check passes, and is otherwise unproven.
    pub fn standing(&self) -> ProofStanding {
        if self.findings().iter().any(|check| check.result == ProofOutcome::Fail) {
            ProofStanding::Failed
        } else if self.required().iter().all(|(_, (result, _))| *result == ProofOutcome::Pass) {
            ProofStanding::Proven
        } else {
            ProofStanding::Unproven
        }
    }

    /// Every check with its result, the required ones first.
    pub fn findings(&self) -> Vec<ProofCheck> {
        let checks = self.required().into_iter().chain(self.optional());
        checks.map(|(check, (result, evidence))| ProofCheck { check: check.into(), result, evidence }).collect()
    }

    /// The checks that all have to pass, each by its name on the screen.
    fn required(&self) -> [(&'static str, OutcomeWithEvidence); 6] {
        [
            ("auth", self.auth()),
            ("model and effort fidelity", self.fidelity()),
            ("tool-call ids", self.tool_call_ids()),
            ("streaming", self.streaming()),
            ("cancellation", self.cancellation()),
            ("compaction", self.compaction()),
        ]
    }

    /// The checks that some setups can never pass, and which therefore count only if they fail.
    fn optional(&self) -> impl Iterator<Item = (&'static str, OutcomeWithEvidence)> {
        let compaction = self.plan.compaction.as_ref().map(|pair| ("compaction pair", self.compaction_on(pair)));
        let subagent = self.plan.parent.as_ref().map(|_| ("sub-agent", self.subagent()));
        compaction.into_iter().chain(subagent)
    }

    /// Each switch between two completed calls of the tool loop, with what it did to the cache and to the reasoning.
    pub fn switches(&self) -> Vec<Switch> {
        let completed = self.completed_loop_calls();
        let switch = |two: &[&CallRecord]| {
            Some(Switch {
                from: two[0].pair()?,
                to: two[1].pair()?,
                input_tokens: two[1].usage.input_tokens,
                cached_tokens: two[1].usage.cached_tokens,
                dropped_reasoning: two[1].dropped_reasoning.as_ref().map(|counts| counts.values().sum()),
            })
        };
        completed.windows(2).filter(|two| two[1].switched).filter_map(switch).collect()
    }

    fn loop_calls(&self) -> Vec<&CallRecord> {
        forced_calls(self.tool_loop.as_ref())
    }

    fn completed_loop_calls(&self) -> Vec<&CallRecord> {
        self.loop_calls().into_iter().filter(|call| call.status == CallStatus::Completed).collect()
    }

    /// Checks that Codex's sign-in is accepted for calls that we edited.
    fn auth(&self) -> OutcomeWithEvidence {
        let calls = self.loop_calls();
        let completed = self.completed_loop_calls();
        // A 401 that a refresh cured is followed by a call on the same pair that completed.
        let shut_out = calls
            .iter()
            .find(|call| call.http_status == Some(401) && completed.iter().all(|good| good.pair() != call.pair()));
        let edited = completed.iter().filter(|call| is_edited(call)).count();
        match shut_out {
            Some(call) => (ProofOutcome::Fail, format!("{} was refused with HTTP 401", known(call.pair()))),
            None if edited == 0 => (ProofOutcome::Unknown, "no edited call completed".into()),
            None => (ProofOutcome::Pass, format!("Codex's sign-in carried {}", counted(edited, "edited call"))),
        }
    }

    /// Checks that the upstream took each pair of the tool loop, and served the model and effort that were asked for.
    fn fidelity(&self) -> OutcomeWithEvidence {
        let completed = self.completed_loop_calls();
        let other_effort = |call: &CallRecord| {
            call.reported_effort != Effort::Unstated && call.reported_effort != call.top_level_effort
        };
        let is_confirmed = |pair: &Pair| {
            completed.iter().any(|call| {
                call.pair().as_ref() == Some(pair)
                    && call.reported_model.is_some()
                    && call.reported_effort != Effort::Unstated
            })
        };
        if let Some(call) = self.loop_calls().into_iter().find(|call| was_rejected(call)) {
            (
                ProofOutcome::Fail,
                format!("the upstream refused {} with HTTP {}", known(call.pair()), known(call.http_status)),
            )
        } else if let Some(call) = completed.iter().find(|call| call.rerouted_to().is_some() || other_effort(call)) {
            let served = format!("{}/{}", known(call.reported_model.as_ref()), call.reported_effort);
            (ProofOutcome::Fail, format!("{} was served as {served}", known(call.pair())))
        } else if let Some(pair) = self.plan.tool_loop.iter().find(|pair| !is_confirmed(pair)) {
            (ProofOutcome::Unknown, format!("no response confirmed {pair}"))
        } else {
            (ProofOutcome::Pass, "each response named the model and effort asked for".into())
        }
    }

    /// Checks that each tool call's result reached the next model, across every switch.
    fn tool_call_ids(&self) -> OutcomeWithEvidence {
        let completed = self.completed_loop_calls();
        let lost = completed.windows(2).find(|two| two[1].tool_results != two[0].tool_calls);
        let across_switches = completed.iter().filter(|call| call.switched && call.tool_results > 0).count();
        let told_the_word = self.tool_loop.as_ref().is_some_and(|run| run.answer.contains(&self.word));
        match lost {
            Some(two) => {
                (ProofOutcome::Fail, format!("a tool call by {} came back without its id", known(two[0].pair())))
            }
            None if across_switches + 1 < self.plan.tool_loop.len() => {
                (ProofOutcome::Unknown, "the loop did not cross every switch".into())
            }
            None if self.tool_loop.as_ref().is_some_and(FinishedRun::was_capped) => {
                (ProofOutcome::Unknown, "the loop was stopped, since it made too many calls".into())
            }
            None if !told_the_word => (ProofOutcome::Fail, "the tools' results did not reach the last model".into()),
            None => (
                ProofOutcome::Pass,
                format!("results were matched and used across {}", counted(across_switches, "switch")),
            ),
        }
    }

    /// Checks that answers came in parts, and that no pair had all its streams cut off.
    fn streaming(&self) -> OutcomeWithEvidence {
        let completed = self.completed_loop_calls();
        let is_cut = |call: &CallRecord| {
            call.status == CallStatus::Failed && call.first_event_ms.is_some() && call.http_status.is_none()
        };
        let never_whole = self
            .loop_calls()
            .into_iter()
            .find(|call| is_cut(call) && completed.iter().all(|good| good.pair() != call.pair()));
        match never_whole {
            Some(call) => (ProofOutcome::Fail, format!("no stream from {} reached its end", known(call.pair()))),
            None if completed.iter().all(|call| call.deltas == 0) => {
                (ProofOutcome::Unknown, "no answer came in parts".into())
            }
            None => (ProofOutcome::Pass, "answers came in parts, and reached their end".into()),
        }
    }

    /// Checks that an interrupt ends an answer that is under way, and that the upstream takes the session afterwards.
    fn cancellation(&self) -> OutcomeWithEvidence {
        let run = match &self.interrupted {
            None => return (ProofOutcome::Unknown, "the loop left no session to interrupt".into()),
            Some(None) => return (ProofOutcome::Fail, "the interrupted run did not stop".into()),
            Some(Some(run)) => run,
        };
        let was_cut_short = |call: &&CallRecord| call.status == CallStatus::Cancelled && call.deltas > 0;
        let was_refused =
            |next: &FinishedRun| next.report.calls().filter(|call| call.kind != CallKind::Prewarm).all(was_rejected);
        if !forced_calls(Some(run)).iter().any(was_cut_short) {
            (ProofOutcome::Unknown, "no answer was under way when the interrupt came".into())
        } else if self.compacted.as_ref().is_some_and(was_refused) {
            (ProofOutcome::Fail, "the upstream refused the session after the interrupt".into())
        } else {
            (ProofOutcome::Pass, "an interrupt ended the answer, and its connection".into())
        }
    }

    /// Checks that another pair can go on from a summary that the host wrote.
    fn compaction(&self) -> OutcomeWithEvidence {
        let calls = all_calls(self.compacted.as_ref());
        match calls.iter().rposition(|call| call.kind == CallKind::Compaction) {
            Some(compaction) => judge_after_compaction(&calls[compaction..]),
            None => (ProofOutcome::Unknown, "no call followed a compaction".into()),
        }
    }

    /// Checks that `pair` can write a summary, and that the [guest](ProofPlan::guest) can go on from it.
    fn compaction_on(&self, pair: &Pair) -> OutcomeWithEvidence {
        let mut calls = all_calls(self.compacted_off_host.as_ref());
        calls.retain(|call| call.kind != CallKind::Prewarm);
        let is_on_pair = |call: &CallRecord| call.kind == CallKind::Compaction && call.pair().as_ref() == Some(pair);
        let completed = calls.iter().position(|call| is_on_pair(call) && call.status == CallStatus::Completed);
        match completed {
            Some(compaction) => match judge_after_compaction(&calls[compaction..]) {
                (ProofOutcome::Pass, _) => {
                    (ProofOutcome::Pass, format!("{} went on from a summary by {pair}", self.plan.guest))
                }
                other => other,
            },
            None if calls.iter().any(|call| is_on_pair(call) && was_rejected(call)) => {
                (ProofOutcome::Fail, format!("the upstream refused a compaction on {pair}"))
            }
            None => (ProofOutcome::Unknown, format!("no compaction completed on {pair}")),
        }
    }

    /// Checks that a sub-agent which inherited its model can be put on the [guest](ProofPlan::guest).
    fn subagent(&self) -> OutcomeWithEvidence {
        let mut calls = all_calls(self.delegated.as_ref());
        calls.retain(|call| call.kind == CallKind::Subagent);
        let (routed, as_asked): (Vec<&CallRecord>, Vec<_>) = calls.iter().partition(|call| is_edited(call));
        let guest = &self.plan.guest;
        if calls.is_empty() {
            (ProofOutcome::Unknown, "none was spawned: the model declined, or Codex has them switched off".into())
        } else if routed.iter().any(|call| call.status == CallStatus::Completed) {
            (ProofOutcome::Pass, format!("a sub-agent that inherited its model ran on {guest}"))
        } else if routed.iter().any(|call| was_rejected(call)) && !as_asked.iter().any(|call| was_rejected(call)) {
            (ProofOutcome::Fail, format!("the upstream refused a sub-agent on {guest}"))
        } else if routed.is_empty() {
            (ProofOutcome::Unknown, "the sub-agent was given a model of its own, so it was not routed".into())
        } else {
            (ProofOutcome::Unknown, format!("no call of the sub-agent's completed on {guest}"))
        }
    }
}

/// Judges a compaction, which is the first of `calls`, and the calls after it.
fn judge_after_compaction(calls: &[&CallRecord]) -> OutcomeWithEvidence {
    match calls.iter().find(|call| was_rejected(call)) {
        Some(call) => {
            (ProofOutcome::Fail, format!("the upstream refused {} at or after the compaction", known(call.pair())))
        }
        None if calls.iter().any(|call| call.source == PairSource::Mandate && call.status == CallStatus::Completed) => {
            (ProofOutcome::Pass, "another pair went on from the compacted history".into())
        }
        None => (ProofOutcome::Unknown, "no call followed a compaction".into()),
    }
}

fn all_calls(run: Option<&FinishedRun>) -> Vec<&CallRecord> {
    run.iter().flat_map(|run| run.report.calls()).collect()
}

/// Whether we put a call on another pair than Codex asked for.
fn is_edited(call: &CallRecord) -> bool {
    call.pair() != call.host
}

/// The calls of a session whose pair the proof chose.
fn forced_calls(run: Option<&FinishedRun>) -> Vec<&CallRecord> {
    all_calls(run).into_iter().filter(|call| call.source == PairSource::Mandate).collect()
}

/// Whether the upstream refused a call in a way that counts against switching. An expired login, a want of credit, a
/// timeout or a rate limit does not.
fn was_rejected(call: &CallRecord) -> bool {
    call.status == CallStatus::Refused && !matches!(call.http_status, Some(401 | 402 | 408 | 429))
}
