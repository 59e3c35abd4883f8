//! The handlers for the life of a turn: opening its task, verifying it when it stops, and closing its checkpoint.

use super::calls::CallContext;
use super::context::Context;
use super::job::{CheckpointToClose, ClosedCheckpoint, Examination, Handover, Job, JobOutcome};
use super::messages::{Caller, Effect, HookStep, SendBack};
use super::numbers::TaskNumber;
use super::state::Conversation;
use super::task::Task;
use super::threads::ThreadActivity;
use super::verify;
use super::work::Work;
use crate::codex::hooks::StopInput;
use crate::codex::wire::items::LoggedOutcome;
use crate::terms::{CallKind, ThreadId, TurnId, Verdict};

impl Conversation {
    /// The task that a call counts toward. The first call of a turn opens a new one.
    pub(super) fn task_for(&mut self, call: &CallContext, context: &mut Context<'_>) -> TaskNumber {
        let envelope = &call.envelope;
        if let Caller::Judge(task) = call.caller {
            return task;
        }
        if let Some(task) = envelope.turn.as_ref().and_then(|turn| self.task_of_turn(turn)) {
            return task.number;
        }
        let is_root = self.threads.is_root(envelope.thread.as_ref());
        let is_first = context.numbers.tasks.is_unused();
        match envelope.kind {
            CallKind::Turn => return self.open_task(call, context),
            // A turn can begin by compacting, and a run can consist of nothing but a compaction.
            CallKind::Compaction if is_root && (envelope.precedes_turn || is_first) => {
                return self.open_task(call, context);
            }
            CallKind::Review | CallKind::Unknown => self.ensure_a_task(context),
            _ => {}
        }
        // A sub-agent can outlive the task that spawned it, and then still counts toward that one.
        let current = self.task.as_ref().map(|task| task.number);
        self.threads.task_served(envelope).or(current).unwrap_or(context.numbers.newest_task())
    }

    /// Opens a task for the calls of a run that has no turn of the user's, such as a review.
    pub(super) fn ensure_a_task(&mut self, context: &mut Context<'_>) {
        if context.numbers.tasks.is_unused() {
            self.task = Some(Task::open(None, None, Work::default(), context));
        }
    }

    /// Takes in news from Codex's log of a thread, which may be the only sign that its turn has ended.
    pub(super) fn log_read(
        &mut self,
        id: &ThreadId,
        statuses: Vec<LoggedOutcome>,
        turn_is_over: bool,
        ended_turn: Option<&TurnId>,
        context: &mut Context<'_>,
    ) {
        let is_root = self.threads.is_root(Some(id));
        let Some(thread) = self.threads.get_mut(id) else { return };
        thread.transcript.note_logged(statuses);
        if !is_root {
            // On the wire, a sub-agent that was interrupted or gave up looks like one that will call again.
            if turn_is_over {
                thread.activity = ThreadActivity::Idle;
            }
            return;
        }
        // The log can be in another turn already, since a `!command` is a turn too and may begin at once.
        let names_our_turn = ended_turn.is_some_and(|turn| self.task_of_turn(turn).is_some());
        // Where the log names no turn, an open call shows that the end which it tells of was an earlier turn's.
        let is_quiet = turn_is_over && !self.calls.has_an_agents_call();
        if names_our_turn || is_quiet {
            self.turn_ended(context);
        }
    }

    /// Answers the Stop hook: with a job if the task is to be verified, and otherwise by letting the turn end.
    pub(super) fn turn_stopped(&mut self, stop: StopInput, off: bool, context: &mut Context<'_>) {
        let Some(task) = self.task_of_turn(&stop.turn_id) else { return };
        let number = task.number;
        let job = verify::job_for(task, &self.threads, &self.calls, off, context);
        // The latest call is used to foresee whether the next is a takeover, so it needs the present value of `off`.
        if let Some(call) = self.threads.root_mut().and_then(|root| root.last_turn_call.as_mut()) {
            call.off = off;
        }
        let Some(task) = self.task_mut(number) else { return };
        if task.finish_giving_up() {
            return self.answer_hook(HookStep::EndTurn(number), context);
        }
        let step = match job {
            Ok(job) => {
                task.begin_verifying(context);
                HookStep::Verify(job.into())
            }
            Err(why) => {
                task.leave_unverified(why, context);
                HookStep::EndTurn(number)
            }
        };
        self.answer_hook(step, context);
    }

    /// Takes in what a job found, and answers the Stop hook: end the turn, send the agent back, or try another judge.
    pub(super) fn verification_returned(&mut self, job: Job, outcome: JobOutcome, context: &mut Context<'_>) {
        let number = job.task;
        for notice in outcome.notices {
            context.notice(notice);
        }
        if let Some(hint) = outcome.hint {
            context.emit(Effect::Hint(hint));
        }
        // If the thread has moved on meanwhile, the finding is about work that is no longer the latest.
        let Some(task) = self.task.as_mut().filter(|task| task.number == number) else { return };
        let has_failed =
            outcome.examination.as_ref().is_ok_and(|examination| examination.attempt.verdict == Verdict::Fail);
        let is_past_budget = has_failed && self.choices.limit_reached(context).is_some();
        if is_past_budget {
            self.choices.announce_limit(task, context);
        }
        // A sub-agent that made a call during the job has voided the finding.
        if task.awaits_a_subagent() {
            return self.answer_hook(HookStep::EndTurn(number), context);
        }
        if !task.is_verifying() {
            return;
        }
        let judge = verify::judge(&self.threads, context);
        let step = match outcome.examination {
            Err(why) => {
                task.leave_unverified(why, context);
                HookStep::EndTurn(number)
            }
            // The judge's pair failed and now rests, so the job is repeated once, with the host as its judge.
            Ok(Examination { attempt, .. })
                if attempt.lacks_a_judgement() && !job.reuses_checks && judge != job.judge =>
            {
                context.notice(
                    "the provider would not serve the judge's model, so your own judged; \
                     `route-codex config set verify.judge sol/low` names another",
                );
                let judge_can_reject = task.work().can_be_rejected_by(judge.as_ref(), &context.rules.prices);
                HookStep::Verify(Job { judge, judge_can_reject, reuses_checks: true, ..job }.into())
            }
            Ok(Examination { attempt, defect, facts, handover, last_lines, files }) => {
                task.note_files(files, context);
                let answer = self.threads.root().and_then(|root| root.last_answer.clone()).unwrap_or_default();
                let policy = if is_past_budget { None } else { Some(self.choices.policy()) };
                let correction = task.take_verdict(attempt, defect, answer, policy, context);
                context.emit(Effect::KeepLastLines(number, last_lines));
                let takeover = task.escalation().takeover();
                match correction {
                    Some(correction) => {
                        self.send_back(SendBack { task: number, correction, takeover, facts }, handover, context)
                    }
                    None => HookStep::EndTurn(number),
                }
            }
        };
        self.answer_hook(step, context);
    }

    /// Closes the task's checkpoint, because the user's thread has stopped. A sub-agent that goes on keeps it open.
    pub(super) fn turn_ended(&mut self, context: &mut Context<'_>) {
        if self.subagents_at_work().is_empty() {
            self.close_checkpoint(true, context);
        }
    }

    /// Closes the task's checkpoint even if a sub-agent is at work, because the thread is moving on or the run is
    /// ending.
    ///
    /// In a batch run, or with a log to watch, we would have seen an earlier end of the turn, so it is ending just now.
    /// Otherwise it may have ended long ago, and its end counts as unseen.
    pub(super) fn abandon_turn(&mut self, context: &mut Context<'_>) {
        let is_watched = self.threads.root().is_some_and(|root| root.transcript.has_a_log());
        self.close_checkpoint(is_watched || context.rules.interface.is_batch(), context);
    }

    pub(super) fn checkpoint_closed(&mut self, task: TaskNumber, closed: ClosedCheckpoint, context: &mut Context<'_>) {
        if let Some(task) = self.task_mut(task) {
            task.note_files(closed.files, context);
        }
        if let Some(notice) = closed.notice {
            context.notice(notice);
        }
        if let Some(hint) = closed.hint {
            context.emit(Effect::Hint(hint));
        }
    }

    /// Ends the conversation for good, and records and closes all that it still has open.
    pub(super) fn end(mut self, context: &mut Context<'_>) {
        self.calls.record_early_calls(None, context);
        self.abandon_turn(context);
        if let Some(task) = self.task {
            task.close(context);
        }
    }

    /// Closes the current task, and opens the next, which takes on any work that was never verified.
    fn open_task(&mut self, call: &CallContext, context: &mut Context<'_>) -> TaskNumber {
        // A sub-agent's tool that is still running may have written since the last call.
        if self.threads.is_a_subagent_in_a_tool()
            && let Some(earlier) = &mut self.task
        {
            earlier.note_tool_use();
        }
        let is_first = self.task.is_none();
        self.abandon_turn(context);
        let carried = self.task.take().map(|earlier| earlier.close(context)).unwrap_or_default();
        let opened = Task::open(call.envelope.turn.clone(), self.choices.client_folder(), carried, context);
        let task = self.task.insert(opened).number;
        self.calls.record_early_calls(Some(task), context);

        let root_id = self.threads.root_id().clone();
        let transcript = &self.threads.root_or_new().transcript;
        let is_resumed = is_first && transcript.has_output();
        context.emit(Effect::ReadProject {
            task,
            thread: is_resumed.then_some(root_id),
            folders: self.choices.folders_of(transcript),
            last_words: if call.is_by_main_agent() { transcript.request().last().cloned() } else { None },
        });
        task
    }

    /// The hook's step for a FAIL that goes back to the agent. A takeover is also given its handover here.
    fn send_back(&mut self, mut failure: SendBack, handover: Handover, context: &Context<'_>) -> HookStep {
        if failure.takeover.is_some() {
            failure.facts = format!("{}\n\n{}", handover.whose_changes, failure.facts);
        }
        let is_fresh = context.rules.verification.fresh_takeover && self.assessor().next_call_takes_over(context);
        if is_fresh && let Some(task) = self.task_mut(failure.task) {
            task.handover = Some(handover.failed_work.into());
        }
        HookStep::SendBack(failure)
    }

    fn answer_hook(&mut self, step: HookStep, context: &mut Context<'_>) {
        if matches!(step, HookStep::EndTurn(_)) {
            self.turn_ended(context);
        }
        context.emit(Effect::Hook(step));
    }

    fn close_checkpoint(&mut self, end_was_seen: bool, context: &mut Context<'_>) {
        self.dispatcher().rescue_answer(context);
        let Some(task) = &mut self.task else { return };
        let Some(snapshot) = task.mark_checkpoint_closed() else { return };
        let checkpoint = CheckpointToClose {
            task: task.number,
            snapshot,
            subagents: self.threads.subagents_since(task.started_at),
            end_was_seen,
            backlog_state: task.backlog_state(context.rules),
        };
        context.emit(Effect::CloseCheckpoint(checkpoint));
    }
}
