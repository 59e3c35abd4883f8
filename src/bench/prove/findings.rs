//! From the records of the proof's runs to a finding for each check. Pure.

use crate::bench::runner::FinishedRun;
use crate::platform::text::counted;
use crate::telemetry::proof::{Finding, Outcome, Switch};
use crate::telemetry::records::CallRecord;
use crate::telemetry::render::words::known;
use crate::terms::{CallKind, CallStatus, Effort, Pair, Source};

/// A run is absent if it was not started, or did not end in time.
pub struct Evidence {
    pub route: Vec<Pair>,
    /// What only the last of the chain of files holds.
    pub word: String,
    pub tool_loop: Option<FinishedRun>,
    pub interrupted: Option<Option<FinishedRun>>,
    pub compacted: Option<FinishedRun>,
}

type Judgement = (Outcome, String);

impl Evidence {
    pub fn thread_to_resume(&self) -> Option<String> {
        let run = self.tool_loop.as_ref().filter(|run| run.report.run.exit_code == Some(0))?;
        forced(Some(run)).first()?.thread.clone()
    }

    pub fn findings(&self) -> Vec<Finding> {
        let checks = [
            ("auth", self.auth()),
            ("model and effort fidelity", self.fidelity()),
            ("tool-call ids", self.tool_call_ids()),
            ("streaming", self.streaming()),
            ("cancellation", self.cancellation()),
            ("compaction", self.compaction()),
        ];
        checks
            .into_iter()
            .map(|(check, (result, evidence))| Finding { check: check.into(), result, evidence })
            .collect()
    }

    pub fn switches(&self) -> Vec<Switch> {
        let completed = self.completed();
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

    fn calls(&self) -> Vec<&CallRecord> {
        forced(self.tool_loop.as_ref())
    }

    fn completed(&self) -> Vec<&CallRecord> {
        self.calls().into_iter().filter(|call| call.status == CallStatus::Completed).collect()
    }

    fn auth(&self) -> Judgement {
        let calls = self.calls();
        let completed = self.completed();
        // A 401 that a refresh cured is followed by a call on the same pair that completed.
        let shut_out = calls
            .iter()
            .find(|call| call.http_status == Some(401) && completed.iter().all(|good| good.pair() != call.pair()));
        match shut_out {
            Some(call) => (Outcome::Fail, format!("{} was refused with HTTP 401", known(call.pair()))),
            None if completed.is_empty() => (Outcome::Unknown, "no call completed".into()),
            None => (Outcome::Pass, format!("Codex's sign-in carried {}", counted(completed.len(), "edited call"))),
        }
    }

    fn fidelity(&self) -> Judgement {
        let completed = self.completed();
        let other_effort =
            |call: &CallRecord| ![&Effort::Unstated, &call.top_level_effort].contains(&&call.reported_effort);
        let is_confirmed = |pair: &Pair| {
            completed.iter().any(|call| {
                call.pair().as_ref() == Some(pair)
                    && call.reported_model.is_some()
                    && call.reported_effort != Effort::Unstated
            })
        };
        if let Some(call) = self.calls().into_iter().find(|call| was_rejected(call)) {
            (
                Outcome::Fail,
                format!("the upstream refused {} with HTTP {}", known(call.pair()), known(call.http_status)),
            )
        } else if let Some(call) = completed.iter().find(|call| call.rerouted_to().is_some() || other_effort(call)) {
            let served = format!("{}/{}", known(call.reported_model.as_ref()), call.reported_effort);
            (Outcome::Fail, format!("{} was served as {served}", known(call.pair())))
        } else if let Some(pair) = self.route.iter().find(|pair| !is_confirmed(pair)) {
            (Outcome::Unknown, format!("no response confirmed {pair}"))
        } else {
            (Outcome::Pass, "each response named the model and effort asked for".into())
        }
    }

    fn tool_call_ids(&self) -> Judgement {
        let completed = self.completed();
        let lost = completed.windows(2).find(|two| two[1].tool_results != two[0].tool_calls);
        let across_switches = completed.iter().filter(|call| call.switched && call.tool_results > 0).count();
        let told_the_word = self.tool_loop.as_ref().is_some_and(|run| run.answer.contains(&self.word));
        match lost {
            Some(two) => (Outcome::Fail, format!("a tool call by {} came back without its id", known(two[0].pair()))),
            None if across_switches + 1 < self.route.len() => {
                (Outcome::Unknown, "the loop did not cross every switch".into())
            }
            None if !told_the_word => (Outcome::Fail, "the tools' results did not reach the last model".into()),
            None => {
                (Outcome::Pass, format!("results were matched and used across {}", counted(across_switches, "switch")))
            }
        }
    }

    fn streaming(&self) -> Judgement {
        let completed = self.completed();
        let is_cut = |call: &CallRecord| {
            call.status == CallStatus::Failed && call.first_event_ms.is_some() && call.http_status.is_none()
        };
        let never_whole = self
            .calls()
            .into_iter()
            .find(|call| is_cut(call) && completed.iter().all(|good| good.pair() != call.pair()));
        match never_whole {
            Some(call) => (Outcome::Fail, format!("no stream from {} reached its end", known(call.pair()))),
            None if completed.iter().all(|call| call.deltas == 0) => {
                (Outcome::Unknown, "no answer came in parts".into())
            }
            None => (Outcome::Pass, "answers came in parts, and reached their end".into()),
        }
    }

    fn cancellation(&self) -> Judgement {
        match &self.interrupted {
            None => (Outcome::Unknown, "the loop left no session to interrupt".into()),
            Some(None) => (Outcome::Fail, "the interrupted run did not stop".into()),
            Some(run) => match forced(run.as_ref())
                .iter()
                .position(|call| call.status == CallStatus::Cancelled && call.deltas > 0)
            {
                None => (Outcome::Unknown, "no answer was under way when the interrupt came".into()),
                Some(_)
                    if self.compacted.as_ref().is_some_and(|next| {
                        next.report.calls().filter(|call| call.kind != CallKind::Prewarm).all(was_rejected)
                    }) =>
                {
                    (Outcome::Fail, "the upstream refused the session after the interrupt".into())
                }
                Some(_) => (Outcome::Pass, "an interrupt ended the answer, and its connection".into()),
            },
        }
    }

    fn compaction(&self) -> Judgement {
        let calls: Vec<&CallRecord> = self.compacted.iter().flat_map(|run| run.report.calls()).collect();
        let compaction = calls.iter().rposition(|call| call.kind == CallKind::Compaction);
        let mut since = calls.iter().skip(compaction.unwrap_or(usize::MAX));
        match since.clone().find(|call| was_rejected(call)) {
            Some(call) => {
                (Outcome::Fail, format!("the upstream refused {} at or after the compaction", known(call.pair())))
            }
            None if since.any(|call| call.source == Source::Mandate && call.status == CallStatus::Completed) => {
                (Outcome::Pass, "another pair went on from the compacted history".into())
            }
            None => (Outcome::Unknown, "no call followed a compaction".into()),
        }
    }
}

fn forced(run: Option<&FinishedRun>) -> Vec<&CallRecord> {
    run.iter().flat_map(|run| run.report.calls()).filter(|call| call.source == Source::Mandate).collect()
}

/// A rate limit or an expired login says nothing about switching.
fn was_rejected(call: &CallRecord) -> bool {
    call.status == CallStatus::Refused && !matches!(call.http_status, Some(401 | 402 | 408 | 429))
}
