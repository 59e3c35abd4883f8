//! The end of a turn: whether it is verified, and what the hook replies.

use super::context::Context;
use super::messages::{Effect, Examination, HookStep, IfUnchanged, Job, Outcome, SendBack, UsualTests};
use super::state::Conversation;
use super::task::{Task, Work};
use crate::codex::hooks::Stop;
use crate::routing::closing::closing_question;
use crate::routing::disclosure::Said;
use crate::terms::{Detection, Pair, Unverified, Verdict};

impl Conversation {
    pub(super) fn turn_stopped(&mut self, stop: Stop, off: bool, context: &mut Context<'_>) {
        let Some(task) = self.task_of_turn(&stop.turn_id) else { return };
        let id = task.id;
        let job = self.job_for(task, off, context);
        if let Some(place) = self.threads.get_mut(&self.root).and_then(|root| root.last_turn_call.as_mut()) {
            place.off = off;
        }
        let Some(task) = self.task_mut(id) else { return };
        if task.finish_giving_up() {
            return self.answer_hook(HookStep::EndTurn(id), context);
        }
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
        self.answer_hook(step, context);
    }

    fn answer_hook(&mut self, step: HookStep, context: &mut Context<'_>) {
        if matches!(step, HookStep::EndTurn(_)) {
            self.turn_ended(context);
        }
        context.emit(Effect::Hook(step));
    }

    /// What is to be examined, or why nothing is.
    fn job_for(&self, task: &Task, off: bool, context: &Context<'_>) -> Result<Job, Unverified> {
        let rules = &context.rules.verification;
        if !rules.is_enabled(off) {
            return Err(Unverified::Disabled);
        }
        let work = task.work();
        let start = work.start.as_ref().ok_or(Unverified::NoSnapshot)?;
        let configured = if off { Vec::new() } else { start.checks.clone().ok_or(Unverified::BadProjectFile)? };
        let root = self.threads.get(&self.root).ok_or(Unverified::Unfinished)?;
        let transcript = &root.transcript;
        let prices = &context.rules.prices;
        let is_cheaper_than_host = |model: &String| {
            root.host.as_ref().is_some_and(|host| {
                prices.is_no_stronger(model, &host.model) && !prices.is_no_stronger(&host.model, model)
            })
        };
        // Once a task has failed, undoing the work is no way out.
        let if_unchanged = if rules.is_demanded() || task.escalation().cycle() > 0 {
            IfUnchanged::Verify
        } else if task.needs_change()
            && work.models.iter().any(is_cheaper_than_host)
            && transcript.surroundings().can_write()
        {
            IfUnchanged::Doubt
        } else {
            IfUnchanged::Skip
        };
        if if_unchanged == IfUnchanged::Skip && !task.used_tools() {
            return Err(Unverified::NoChanges);
        }
        let is_wanted = rules.always || work.left_host || work.has_failed || !configured.is_empty();
        if if_unchanged == IfUnchanged::Skip && !is_wanted {
            return Err(Unverified::NotRouted);
        }
        if self.subagents_at_work().next().is_some() {
            return Err(Unverified::SubagentAtWork);
        }
        let judge = if off { None } else { self.judge(context) };
        let closing_question = root.last_answer.as_deref().and_then(|answer| closing_question(answer, judge.is_some()));
        let usual_tests = match rules.detection {
            Detection::InEveryClient | Detection::OnlyInExec if context.rules.interface.is_batch() => UsualTests::Run,
            Detection::InEveryClient if start.is_trusted => UsualTests::RunGuarded,
            _ => UsualTests::Withheld,
        };
        Ok(Job {
            task: task.id,
            folder: start.folder.clone(),
            snapshot: task.snapshot(),
            checks: [rules.flag_checks.clone(), configured].concat(),
            usual_tests,
            judge_may_fail: may_fail(judge.as_ref(), work, context),
            judge,
            reuses_checks: false,
            inherits_work: task.has_inherited_work(),
            if_unchanged,
            request: transcript.request().iter().map(Said::whole).collect(),
            earlier_words: transcript.earlier_words().iter().map(Said::whole).collect(),
            piped_data: transcript.piped_data(),
            proposal: transcript.exchange().answer(),
            closing_question,
            began: start.time,
            subagents: self.subagents_since(start.time).cloned().collect(),
            surroundings: transcript.surroundings(),
            thread: self.root.clone(),
        })
    }

    /// The host stands in for a judge that the upstream will not serve.
    fn judge(&self, context: &Context<'_>) -> Option<Pair> {
        let wanted = context.rules.verification.judge.clone()?;
        match context.upstream.rest_of(&wanted) {
            Some(_) => self.threads.get(&self.root)?.host.clone(),
            None => Some(wanted),
        }
    }

    pub(super) fn verification_returned(&mut self, job: Job, outcome: Outcome, context: &mut Context<'_>) {
        let id = job.task;
        let judge = self.judge(context);
        let answer = self.threads.get(&self.root).and_then(|thread| thread.last_answer.clone()).unwrap_or_default();
        outcome.notices.iter().for_each(|notice| context.notice(notice));
        if let Some(hint) = outcome.hint {
            context.emit(Effect::Hint(hint));
        }
        let has_failed = outcome.finding.as_ref().is_ok_and(|finding| finding.attempt.verdict == Verdict::Fail);
        let is_past_budget = has_failed && self.task_mut(id).is_some() && self.heed_limit(context).is_some();
        let policy = (!is_past_budget).then(|| self.policy.clone());
        // If the thread has moved on meanwhile, the finding is about work that is no longer the last.
        let Some(task) = self.task_mut(id).filter(|task| task.is_verifying() || task.awaits_a_subagent()) else {
            return;
        };
        let step = match outcome.finding {
            _ if task.awaits_a_subagent() => HookStep::EndTurn(id),
            Err(why) => {
                task.leave_unverified(why, context);
                HookStep::EndTurn(id)
            }
            Ok(Examination { attempt, .. })
                if attempt.lacks_a_judgement() && !job.reuses_checks && judge != job.judge =>
            {
                context.notice(
                    "the provider would not serve the judge's model, so your own judged; \
                     `route-codex config set verify.judge sol/low` names another",
                );
                let judge_may_fail = may_fail(judge.as_ref(), task.work(), context);
                HookStep::Verify(Job { judge, judge_may_fail, reuses_checks: true, ..job }.into())
            }
            Ok(Examination { attempt, defect, facts, handover, last_lines, files }) => {
                task.note_files(files, context);
                let correction = task.conclude(attempt, defect, answer, policy.as_deref(), context);
                context.emit(Effect::ShowLastLines(id, last_lines));
                let takeover = task.escalation().takeover();
                match correction {
                    Some(correction) => {
                        self.send_back(SendBack { task: id, correction, takeover, facts }, handover, context)
                    }
                    None => HookStep::EndTurn(id),
                }
            }
        };
        self.answer_hook(step, context);
    }
}

/// A judge's word alone never sends back a stronger model than itself. Work that a worker finished counts as the worker's.
fn may_fail(judge: Option<&Pair>, work: &Work, context: &Context<'_>) -> bool {
    let Some(judge) = judge else { return false };
    let is_no_stronger = |model: &String| context.rules.prices.is_no_stronger(model, &judge.model);
    work.was_last_edited_by_a_worker || (!work.has_unknown_models && work.models.iter().all(is_no_stronger))
}
