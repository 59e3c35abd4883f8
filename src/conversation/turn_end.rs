//! The end of a turn: whether it is verified, and what the hook replies.

use super::context::Context;
use super::messages::{Effect, Finding, HookStep, Job, Outcome, TaskId};
use super::rules::Verification;
use super::state::Conversation;
use super::task::Task;
use crate::codex::hooks::Stop;
use crate::terms::Unverified;

impl Conversation {
    pub(super) fn turn_stopped(&mut self, stop: Stop, off: bool, context: &mut Context<'_>) {
        let Some(task) = self.task_of_turn(&stop.turn_id) else { return };
        let id = task.id;
        let job = self.job_for(task, stop, off, &context.rules.verification);
        let Some(task) = self.task_mut(id) else { return };
        let step = match job {
            Ok(job) => {
                task.begin_verifying(context);
                HookStep::Verify(job.into())
            }
            Err(why) => {
                task.leave_unverified(why, context);
                HookStep::EndTurn(id)
            }
        };
        context.emit(Effect::Hook(step));
    }

    /// What is to be examined, or why nothing is.
    fn job_for(&self, task: &Task, stop: Stop, off: bool, rules: &Verification) -> Result<Job, Unverified> {
        if !rules.is_enabled(off) {
            return Err(Unverified::Disabled);
        }
        let work = task.work();
        let baseline = work.baseline.as_ref().ok_or(Unverified::NoSnapshot)?;
        let configured = if off { Vec::new() } else { baseline.checks.clone().ok_or(Unverified::BadProjectFile)? };
        // Once a task has failed, undoing the work is no way out.
        let is_required = rules.is_demanded() || task.escalation().cycle() > 0;
        if !is_required && !work.used_tools {
            return Err(Unverified::NoChanges);
        }
        if !is_required && !work.left_host && configured.is_empty() {
            return Err(Unverified::NotRouted);
        }
        if self.has_a_subagent_at_work() {
            return Err(Unverified::SubagentAtWork);
        }
        let transcript = &self.threads.get(&self.root).ok_or(Unverified::Unfinished)?.transcript;
        Ok(Job {
            task: task.id,
            folder: baseline.folder.clone(),
            snapshot: baseline.snapshot,
            checks: [rules.flag_checks.clone(), configured].concat(),
            with_judge: !off,
            is_required,
            request: transcript.request().to_vec(),
            earlier_words: transcript.earlier_words(),
            surroundings: transcript.surroundings(),
            log: stop.transcript_path,
        })
    }

    pub(super) fn verification_returned(&mut self, id: TaskId, outcome: Outcome, context: &mut Context<'_>) {
        if let Some(notice) = outcome.notice {
            context.notice(notice);
        }
        // If the thread has moved on meanwhile, the finding is about work that is no longer the last.
        let Some(task) = self.task_mut(id).filter(|task| task.is_verifying()) else { return };
        let step = match outcome.finding {
            Err(why) => {
                task.leave_unverified(why, context);
                HookStep::EndTurn(id)
            }
            Ok(Finding { attempt, defect, facts }) => match task.conclude(attempt, defect, context) {
                Some(correction) => HookStep::SendBack { task: id, correction, facts },
                None => HookStep::EndTurn(id),
            },
        };
        context.emit(Effect::Hook(step));
    }
}
