//! One turn of the user's, from its first call to its verdict. Its stage changes here and nowhere else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::context::Context;
use super::messages::{BacklogState, Effect, Project, SnapshotId, SnapshotJob, TaskNumber};
use super::stage::{Stage, TaskStanding};
use crate::codex::hooks::Correction;
use crate::ledger::records::{CallRecord, Record, TaskRecord};
use crate::routing::Policy;
use crate::routing::escalation::{Defect, Escalation, FailedAttempt, Next};
use crate::routing::policy::TakeoverPair;
use crate::terms::{
    Attempt, CallKind, CallStatus, Cause, Check, Limit, NotSentBack, Pair, Reason, Role, Takeover, TakeoverFiles,
    TaskId, ThreadId, TurnId, Unverified, Verdict,
};

/// More would swell every record of the task.
const MOST_FILES_NAMED: usize = 1_000;
const NEEDS_CHANGE_ABOVE: f64 = 0.5;
const TIMEOUTS_UNTIL_DOWN: u8 = 3;

pub struct Task {
    pub id: TaskNumber,
    /// Absent for a task that only gives a home to calls that serve no turn, such as a review's.
    pub turn: Option<TurnId>,
    /// Whether the flex tier has had no room for one of its calls.
    pub has_left_flex: bool,
    stage: Stage,
    work: Work,
    /// Whether an earlier task left work that was never verified.
    has_inherited_work: bool,
    /// Whether this task itself has used a tool, whatever work it inherited.
    used_tools: bool,
    snapshot: Option<SnapshotId>,
    /// From its first call until its checkpoint is closed, and again if the turn goes on after that.
    is_at_work: bool,
    /// Whether the request calls for a change to files, by Jev's answer.
    needs_change: bool,
    /// What the calls of a fresh takeover get in place of the failed attempts, once one has begun.
    handover: Option<Arc<str>>,
    jev: JevHealth,
    completed_calls: usize,
    started_at: Timestamp,
    /// The task's own folder, in a run that serves many.
    project: Option<String>,
    history: History,
}

/// What has happened to a task. Where it stands now is for its stage alone to say.
#[derive(Default)]
struct History {
    attempts: Vec<Attempt>,
    corrections: u32,
    takeover: Option<Takeover>,
    limit: Option<Limit>,
    not_sent_back: Option<NotSentBack>,
    files: Vec<String>,
}

/// What there is to verify. If it never is, the thread's next task takes it on.
#[derive(Clone, Default)]
pub struct Work {
    pub start: Option<Start>,
    pub left_host: bool,
    pub used_tools: bool,
    /// The thread has had a FAIL, and no PASS since.
    pub has_failed: bool,
    /// Some of it is from before a resume.
    pub has_unknown_models: bool,
    /// All that had a part in it.
    pub models: BTreeSet<String>,
    /// Whether its last patch was a planner's worker's.
    pub was_last_edited_by_a_worker: bool,
}

/// Fixed when the work starts, so that the agent cannot change its own examination.
#[derive(Clone)]
pub struct Start {
    pub time: Timestamp,
    pub folder: PathBuf,
    /// The user's and the project's. Absent if the project's cannot be read.
    pub checks: Option<Vec<Check>>,
    pub is_trusted: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum JevHealth {
    Reachable { timeouts_in_a_row: u8 },
    Down,
}

impl Task {
    pub fn open(turn: Option<TurnId>, project: Option<&Path>, carried: Work, context: &mut Context<'_>) -> Self {
        let id = TaskNumber(context.numbers.tasks.next());
        let stage = match turn {
            Some(_) => Stage::Preparing,
            None => Stage::Concluded {
                escalation: Escalation::default(),
                standing: TaskStanding::unverified(Unverified::NotRouted),
            },
        };
        let task = Self {
            id,
            turn,
            stage,
            has_inherited_work: carried.used_tools || carried.has_failed,
            has_left_flex: false,
            used_tools: false,
            snapshot: None,
            is_at_work: false,
            work: carried,
            needs_change: false,
            handover: None,
            jev: JevHealth::Reachable { timeouts_in_a_row: 0 },
            completed_calls: 0,
            started_at: context.now,
            project: project.map(|folder| folder.to_string_lossy().into_owned()),
            history: History::default(),
        };
        task.save(context);
        task
    }

    /// Preparing → Working.
    pub fn start(
        &mut self,
        project: Project,
        thread: &ThreadId,
        writable: Vec<PathBuf>,
        off: bool,
        context: &mut Context<'_>,
    ) {
        self.stage = Stage::Working { ran_on: BTreeSet::new(), standing: TaskStanding::UNFINISHED };
        self.has_inherited_work |= project.backlog_state != BacklogState::Empty;
        self.work.has_unknown_models |= project.backlog_state == BacklogState::NeedsVerdict;
        match project.backlog_state {
            BacklogState::Empty => {}
            BacklogState::NeedsVerdict => (self.work.left_host, self.work.used_tools) = (true, true),
            BacklogState::NeedsRepair => self.work.has_failed = true,
        }
        let rules = &context.rules.verification;
        let checks = project.checks.map(|theirs| [rules.configured_checks.clone(), theirs].concat());
        let start = match self.work.start.take() {
            Some(carried) if carried.folder == project.folder => carried,
            carried => Start {
                time: carried.map_or(context.now, |carried| carried.time),
                folder: project.folder,
                checks,
                is_trusted: project.is_trusted,
            },
        };
        let may_be_verified = rules.may_route
            || rules.always
            || self.work.has_failed
            || start.checks.as_ref().is_some_and(|checks| !checks.is_empty());
        let is_for_the_judge =
            rules.is_enabled(context.rules.always_off) && (rules.is_demanded() || (may_be_verified && !off));
        if is_for_the_judge || (context.rules.keeps_checkpoints && !off) {
            let (id, task, folder) = (SnapshotId(self.id.0), self.record(context).id, start.folder.clone());
            self.snapshot = Some(id);
            context.emit(Effect::Snapshot(SnapshotJob::Take { id, task, thread: thread.clone(), folder, writable }));
            self.go_to_work(context);
        }
        self.work.start = Some(start);
    }

    /// A call of the agent's or of a sub-agent's goes out. Gives the snapshot that its tools have to wait for.
    pub fn go_to_work(&mut self, context: &mut Context<'_>) -> Option<SnapshotId> {
        let snapshot = self.snapshot?;
        if !std::mem::replace(&mut self.is_at_work, true) && !context.rules.interface.is_batch() {
            context.emit(Effect::WatchLogs(self.id));
        }
        Some(snapshot)
    }

    /// Gives its snapshot and its start, if its checkpoint has yet to be closed.
    pub fn stop_working(&mut self) -> Option<(SnapshotId, Timestamp)> {
        std::mem::take(&mut self.is_at_work).then_some((self.snapshot?, self.started_at))
    }

    pub fn note_files(&mut self, mut files: Vec<String>, context: &mut Context<'_>) {
        files.truncate(MOST_FILES_NAMED);
        if files != self.history.files {
            self.history.files = files;
            self.save(context);
        }
    }

    /// Any stage → Working. New words from the user start the count of corrections afresh.
    pub fn steer(&mut self) {
        if !self.is_preparing() {
            self.stage = Stage::Working { ran_on: self.stage.ran_on(), standing: self.stage.standing() };
        }
    }

    /// A call of the turn goes out, which voids any verdict. Any stage → Working, or Correcting if it has failed.
    pub fn resume(&mut self, answer: Option<Arc<str>>, context: &mut Context<'_>) {
        let escalation = self.escalation();
        let (ran_on, standing) = (self.stage.ran_on(), TaskStanding::UNFINISHED);
        let stage = match &self.stage {
            Stage::Correcting { answer, .. } | Stage::GivingUp { answer, .. } => {
                Stage::Correcting { escalation, ran_on, answer: answer.clone(), standing }
            }
            _ if escalation == Escalation::default() => Stage::Working { ran_on, standing },
            _ => Stage::Correcting { escalation, ran_on, answer: answer.unwrap_or_default(), standing },
        };
        self.enter(stage, context);
    }

    /// Verifying → Concluded. A sub-agent that began late, or was woken, may change what was examined.
    pub fn subagent_called(&mut self, context: &mut Context<'_>) {
        let has_passed = self.stage.standing().verdict == Verdict::Pass;
        if has_passed {
            context.notice("a sub-agent went on working after a PASS, which was withdrawn");
        }
        let seemed_a_question = self.record(context).is_question() && self.used_tools;
        if has_passed || seemed_a_question || self.is_verifying() {
            self.leave_unverified(Unverified::SubagentAtWork, context);
        }
    }

    /// Uses up any offer of the frontier. Under a mandate the last attempt stays where it is, and
    /// then nothing was taken over.
    pub fn call_decided(&mut self, jev_declined_frontier: bool, is_on_root: bool, context: &mut Context<'_>) {
        let Stage::Correcting { escalation, .. } = &mut self.stage else { return };
        escalation.call_decided(jev_declined_frontier);
        if escalation.takeover().is_some() && !is_on_root && self.history.takeover.take().is_some() {
            self.save(context);
        }
    }

    /// False if it has run into one before.
    pub fn note_limit(&mut self, limit: Limit, context: &mut Context<'_>) -> bool {
        let is_first = self.history.limit.is_none();
        if is_first {
            self.history.limit = Some(limit);
            self.save(context);
        }
        is_first
    }

    /// A call by the agent or a sub-agent has ended.
    pub fn note_work(&mut self, tool_calls: u32) {
        self.used_tools |= tool_calls > 0;
        self.work.used_tools |= self.used_tools;
    }

    /// The upstream had taken that call on.
    pub fn note_call(&mut self, call: &CallRecord, context: &mut Context<'_>) {
        self.work.left_host |= call.pair() != call.host;
        self.work.models.extend(call.model.clone());
        if call.has_patched() {
            self.work.was_last_edited_by_a_worker = call.role == Some(Role::Worker);
        }
        if let Stage::Working { ran_on, .. } | Stage::Correcting { ran_on, .. } = &mut self.stage {
            ran_on.extend(call.pair());
        }
        if call.status != CallStatus::Completed || call.kind != CallKind::Turn {
            return;
        }
        self.completed_calls += 1;
        if call.tool_calls == 0
            && let Stage::Working { standing, .. } | Stage::Correcting { standing, .. } = &mut self.stage
        {
            let awaits_hook = context.rules.verification.is_enabled(context.rules.always_off);
            *standing =
                TaskStanding::unverified(if awaits_hook { Unverified::HookDidNotRun } else { Unverified::Disabled });
            self.save(context);
        }
    }

    /// Any stage → Verifying. It reads as cancelled until it is concluded, which is true if we are stopped.
    pub fn begin_verifying(&mut self, context: &mut Context<'_>) {
        self.enter(Stage::Verifying { escalation: self.escalation(), ran_on: self.stage.ran_on() }, context);
    }

    /// Correcting → GivingUp, with the answer to end the turn on. The failure that led here stands.
    pub fn give_up(&mut self, context: &mut Context<'_>) -> Option<Arc<str>> {
        let Stage::Correcting { escalation, answer, .. } = &self.stage else { return None };
        let answer = answer.clone();
        self.history.not_sent_back = Some(NotSentBack::CorrectionFailed);
        self.enter(Stage::GivingUp { escalation: escalation.clone(), answer: answer.clone() }, context);
        Some(answer)
    }

    /// What the turn ends on, once a correction has been given up.
    pub fn closing_answer(&self) -> Option<Arc<str>> {
        let Stage::GivingUp { answer, .. } = &self.stage else { return None };
        Some(answer.clone())
    }

    /// GivingUp → Concluded. False in any other stage.
    pub fn finish_giving_up(&mut self) -> bool {
        let Stage::GivingUp { escalation, .. } = &self.stage else { return false };
        self.stage = Stage::Concluded { escalation: escalation.clone(), standing: TaskStanding::FAILED };
        true
    }

    /// Any stage → Concluded, with no verdict.
    pub fn leave_unverified(&mut self, why: Unverified, context: &mut Context<'_>) {
        self.enter(
            Stage::Concluded { escalation: self.escalation(), standing: TaskStanding::unverified(why) },
            context,
        );
    }

    /// Verifying → Correcting, with the correction to send; or → Concluded, as always with no policy to go on by.
    pub fn conclude(
        &mut self,
        attempt: Attempt,
        defect: Defect,
        answer: Arc<str>,
        policy: Option<&Policy>,
        context: &mut Context<'_>,
    ) -> Option<Correction> {
        let mut escalation = self.escalation();
        let cause = attempt.cause.unwrap_or(Cause::Unclear);
        let next = match (attempt.verdict, policy) {
            (Verdict::Fail, Some(policy)) if !attempt.awaits_user && !attempt.fails_from_earlier_work => {
                escalation.after(FailedAttempt { cause, defect, ran_on: self.stage.ran_on() }, policy)
            }
            _ => Next::End,
        };
        let standing = TaskStanding { verdict: attempt.verdict, unverified: attempt.unverified };
        // A test that was asked to fail is an old failure to the next task.
        let is_settled = attempt.verdict == Verdict::Pass || attempt.unverified == Some(Unverified::AskedToFail);
        self.work.has_failed = attempt.verdict == Verdict::Fail || (self.work.has_failed && !is_settled);
        let has_no_last_attempt = policy.is_some_and(|policy| policy.takeover == TakeoverPair::Off);
        self.history.not_sent_back = (attempt.verdict == Verdict::Fail && next == Next::End && has_no_last_attempt)
            .then_some(NotSentBack::TakeoverIsOff);
        self.history.attempts.push(attempt);
        match next {
            Next::Correct => self.history.corrections += 1,
            Next::TakeOver(why) => self.history.takeover = Some(why),
            Next::End => {}
        }
        let correction = (next != Next::End).then(|| Correction { cycle: escalation.cycle(), cause });
        self.stage = match correction {
            Some(_) => Stage::Correcting { escalation, ran_on: BTreeSet::new(), answer, standing },
            None => Stage::Concluded { escalation, standing },
        };
        self.save(context);
        correction
    }

    /// Ends the task for good, and gives any work that is still to be verified.
    pub fn close(self, context: &mut Context<'_>) -> Work {
        context.record(Record::TaskClosed(self.id.0));
        if let Some(id) = self.snapshot {
            context.emit(Effect::Snapshot(SnapshotJob::Discard(id)));
        }
        if self.has_unverified_work() {
            self.work
        } else {
            Work { has_failed: self.work.has_failed, ..Work::default() }
        }
    }

    pub fn start_afresh(&mut self, handover: String) {
        self.handover = Some(handover.into());
    }

    pub fn handover(&self) -> Option<Arc<str>> {
        self.handover.clone()
    }

    pub fn note_need(&mut self, probability: Option<f64>) {
        if let Some(probability) = probability {
            self.needs_change = probability > NEEDS_CHANGE_ABOVE;
        }
    }

    pub fn needs_change(&self) -> bool {
        self.needs_change
    }

    /// Takes in how a question fared. A third timeout in a row counts as Jev being unreachable.
    pub fn note_advice(&mut self, advice: Result<Pair, Reason>) -> Result<Pair, Reason> {
        let JevHealth::Reachable { timeouts_in_a_row } = self.jev else { return advice };
        let timeouts_in_a_row = if advice == Err(Reason::Timeout) { timeouts_in_a_row + 1 } else { 0 };
        if advice == Err(Reason::Transport) || timeouts_in_a_row == TIMEOUTS_UNTIL_DOWN {
            self.jev = JevHealth::Down;
            return Err(Reason::Transport);
        }
        self.jev = JevHealth::Reachable { timeouts_in_a_row };
        advice
    }

    pub fn escalation(&self) -> Escalation {
        self.stage.escalation()
    }

    pub fn is_preparing(&self) -> bool {
        matches!(self.stage, Stage::Preparing)
    }

    pub fn is_verifying(&self) -> bool {
        matches!(self.stage, Stage::Verifying { .. })
    }

    pub fn is_correcting(&self) -> bool {
        matches!(self.stage, Stage::Correcting { .. })
    }

    pub fn awaits_a_subagent(&self) -> bool {
        self.stage.standing().unverified == Some(Unverified::SubagentAtWork)
    }

    fn is_concluded(&self) -> bool {
        matches!(self.stage, Stage::Concluded { .. })
    }

    pub fn has_unverified_work(&self) -> bool {
        match self.stage.standing().unverified {
            Some(Unverified::SubagentAtWork | Unverified::AwaitsUser) => {
                self.work.used_tools || self.has_inherited_work
            }
            // A question does not wait for the verdict on earlier work, and hands that work on.
            Some(Unverified::NoChanges) => self.has_inherited_work,
            _ => self.work.used_tools && !self.is_concluded(),
        }
    }

    pub fn backlog_state(&self, context: &Context<'_>) -> BacklogState {
        if self.stage.standing().verdict == Verdict::Fail {
            BacklogState::NeedsRepair
        } else if (self.has_unverified_work() || (self.has_inherited_work && !self.is_concluded()))
            && self.is_to_be_verified(context)
        {
            BacklogState::NeedsVerdict
        } else if self.work.has_failed {
            BacklogState::NeedsRepair
        } else {
            BacklogState::Empty
        }
    }

    /// Whether work of its kind is, once there is any.
    pub fn is_to_be_verified(&self, context: &Context<'_>) -> bool {
        let rules = &context.rules.verification;
        let has_checks = self.work.start.iter().flat_map(|start| &start.checks).any(|checks| !checks.is_empty());
        rules.is_enabled(context.rules.always_off)
            && (rules.is_demanded() || rules.always || self.work.left_host || self.work.has_failed || has_checks)
    }

    pub fn has_inherited_work(&self) -> bool {
        self.has_inherited_work
    }

    pub fn is_at_work(&self) -> bool {
        self.is_at_work
    }

    pub fn snapshot(&self) -> Option<SnapshotId> {
        self.snapshot
    }

    pub fn used_tools(&self) -> bool {
        self.used_tools
    }

    pub fn work(&self) -> &Work {
        &self.work
    }

    pub fn jev_is_down(&self) -> bool {
        self.jev == JevHealth::Down
    }

    pub fn completed_calls(&self) -> usize {
        self.completed_calls
    }

    fn enter(&mut self, stage: Stage, context: &mut Context<'_>) {
        let left = std::mem::replace(&mut self.stage, stage);
        if left.standing() != self.stage.standing() {
            self.save(context);
        }
    }

    fn save(&self, context: &mut Context<'_>) {
        context.record(Record::Task(self.id.0, self.record(context)));
    }

    fn record(&self, context: &Context<'_>) -> TaskRecord {
        let TaskStanding { verdict, unverified } = self.stage.standing();
        TaskRecord {
            id: TaskId::in_run(&context.rules.run_id, self.id.0),
            started_at: self.started_at,
            turn: self.turn.clone(),
            project: self.project.clone(),
            verdict,
            unverified,
            correction_cycles: self.history.corrections,
            takeover: self.history.takeover,
            takeover_files: self.history.takeover.map(|_| TakeoverFiles::Inherited),
            limit: self.history.limit,
            not_sent_back: self.history.not_sent_back,
            verifications: self.history.attempts.clone(),
            files: self.history.files.clone(),
        }
    }
}
