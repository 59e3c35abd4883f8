//! One turn of the user's, from its first call to its verdict. Its [`Stage`] changes here and nowhere else.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::advice::JevHealth;
use super::context::{Context, RunRules};
use super::job::{BacklogState, SnapshotJob};
use super::messages::{Effect, ProjectFacts};
use super::numbers::{SnapshotId, TaskNumber};
use super::stage::{Stage, TaskStanding};
use super::work::Work;
use crate::codex::hooks::Correction;
use crate::ledger::records::{CallRecord, RecordUpdate, TaskRecord};
use crate::routing::Policy;
use crate::routing::escalation::{AfterFailure, Defect, Escalation, FailedAttempt};
use crate::routing::policy::TakeoverPair;
use crate::terms::{
    Attempt, BudgetLimit, CallKind, CallStatus, Cause, NotSentBack, Phase, TakeoverFiles, TakeoverReason, TaskId,
    ThreadId, TurnId, Unverified, Verdict,
};

/// How many changed files a task's record names. The record is stored again at each change, so it has to stay small.
const MOST_FILES_NAMED: usize = 1_000;
/// The probability above which we take Jev's word that a request calls for a change to files.
const NEEDS_CHANGE_ABOVE: f64 = 0.5;

/// One turn of the user's, with its sub-agents, corrections and verifications.
///
/// A task stores its record whenever its standing changes, so the stored record is true even if we are killed.
pub struct Task {
    pub number: TaskNumber,
    /// Codex's id for the turn. It is `None` for a task that only holds calls which serve no turn, such as a review's.
    pub turn: Option<TurnId>,
    pub started_at: Timestamp,
    /// Whether the flex tier has had no room for one of the task's calls.
    pub has_left_flex: bool,
    /// The [`failed_work`](super::job::Handover::failed_work) that a fresh takeover's calls get in place of the failed
    /// attempts. It is `None` until such a takeover begins.
    pub handover: Option<Arc<str>>,
    /// Whether Jev is still worth asking in this task.
    pub jev: JevHealth,
    stage: Stage,
    work: Work,
    /// Whether an earlier task left work that has yet to pass.
    has_inherited_work: bool,
    /// Whether this task itself has used a tool, whatever work it inherited.
    used_tools: bool,
    /// The snapshot of the task's start. It is `None` if neither verification nor undo will need one.
    snapshot: Option<SnapshotId>,
    /// Whether the task's checkpoint is open: from its first call until its turn ends, and again if the turn goes on.
    has_open_checkpoint: bool,
    /// Whether the request calls for a change to files, by Jev's latest answer.
    needs_change: bool,
    /// How many calls of the user's thread have completed, which is the task's place in a forced route.
    completed_calls: usize,
    /// The task's own folder, in a run that serves many.
    project: Option<String>,
    history: TaskHistory,
}

/// What has happened to a task, for its record. Where the task stands now is for its stage alone to say.
#[derive(Default)]
struct TaskHistory {
    attempts: Vec<Attempt>,
    corrections: u32,
    takeover: Option<TakeoverReason>,
    limit: Option<BudgetLimit>,
    not_sent_back: Option<NotSentBack>,
    files: Vec<String>,
}

/// The changes of stage. Each comment opens with the move that it makes.
impl Task {
    /// Opens a task in Preparing, with the work that the task before it left unverified.
    pub fn open(turn: Option<TurnId>, project: Option<&Path>, carried: Work, context: &mut Context<'_>) -> Self {
        let stage = match turn {
            Some(_) => Stage::Preparing,
            None => Stage::Concluded {
                escalation: Escalation::default(),
                standing: TaskStanding::unverified(Unverified::NotRouted),
            },
        };
        let task = Self {
            number: TaskNumber(context.numbers.tasks.next()),
            turn,
            started_at: context.now,
            has_left_flex: false,
            handover: None,
            jev: JevHealth::default(),
            stage,
            has_inherited_work: carried.used_tools || carried.has_failed,
            work: carried,
            used_tools: false,
            snapshot: None,
            has_open_checkpoint: false,
            needs_change: false,
            completed_calls: 0,
            project: project.map(|folder| folder.to_string_lossy().into_owned()),
            history: TaskHistory::default(),
        };
        task.save(context);
        task
    }

    /// Preparing → Working, now that the project has been read. Has a snapshot taken if verification or undo may need
    /// one.
    pub fn start(
        &mut self,
        project: &ProjectFacts,
        thread: &ThreadId,
        writable: Vec<PathBuf>,
        off: bool,
        context: &mut Context<'_>,
    ) {
        self.stage = Stage::Working { ran_on: BTreeSet::new(), standing: TaskStanding::UNFINISHED };
        self.has_inherited_work |= project.backlog_state != BacklogState::Empty;
        self.work.continue_in(project, context);

        let verification = &context.rules.verification;
        let may_need_a_verdict =
            verification.may_route || verification.always || self.work.has_failed || self.work.has_checks();
        let may_be_verified =
            context.rules.may_verify() && (verification.is_demanded() || (may_need_a_verdict && !off));
        let may_be_undone = context.rules.keeps_checkpoints && !off;
        if may_be_verified || may_be_undone {
            let (id, task, folder) = (SnapshotId(self.number.0), self.id(context), project.folder.clone());
            self.snapshot = Some(id);
            context.emit(Effect::Snapshot(SnapshotJob::Take { id, task, thread: thread.clone(), folder, writable }));
            self.open_checkpoint(context);
        }
    }

    /// Any later stage → Working, because the user has said more. That starts the count of corrections afresh.
    pub fn steer(&mut self) {
        if !self.is_preparing() {
            self.stage = Stage::Working { ran_on: self.stage.ran_on(), standing: self.stage.standing() };
        }
    }

    /// Any stage → Working, or Correcting if the task has failed. A call of the turn is going out, which voids any
    /// verdict. `answer` is the agent's latest, which the turn ends on should a correction fail.
    pub fn go_on(&mut self, answer: Option<Arc<str>>, context: &mut Context<'_>) {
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

    /// Verifying or Concluded → Concluded with no verdict, because a sub-agent that began late, or was woken, may
    /// change the very files that were examined.
    ///
    /// This voids a verification under way, a PASS, and the finding that a turn's tools changed nothing. In any other
    /// case, nothing changes.
    pub fn subagent_called(&mut self, context: &mut Context<'_>) {
        let has_passed = self.stage.standing().verdict == Verdict::Pass;
        if has_passed {
            context.notice("a sub-agent went on working after a PASS, which was withdrawn");
        }
        let seemed_a_question = self.record(context).changed_nothing() && self.used_tools;
        if has_passed || seemed_a_question || self.is_verifying() {
            self.leave_unverified(Unverified::SubagentAtWork, context);
        }
    }

    /// Any stage → Verifying. Until the verdict comes the record reads as cancelled, which is true if we are stopped.
    pub fn begin_verifying(&mut self, context: &mut Context<'_>) {
        self.enter(Stage::Verifying { escalation: self.escalation(), ran_on: self.stage.ran_on() }, context);
    }

    /// Verifying → Correcting, giving the correction to send, or else → Concluded.
    ///
    /// `policy` is `None` if nothing more may be started, as past a budget. `answer` is what the agent ended on.
    pub fn take_verdict(
        &mut self,
        attempt: Attempt,
        defect: Defect,
        answer: Arc<str>,
        policy: Option<&Policy>,
        context: &mut Context<'_>,
    ) -> Option<Correction> {
        let mut escalation = self.escalation();
        let cause = attempt.cause.unwrap_or(Cause::Unclear);
        let has_failed = attempt.verdict == Verdict::Fail;
        let agent_can_mend_it = has_failed && !attempt.awaits_user && !attempt.fails_from_earlier_work;
        let next = match policy {
            Some(policy) if agent_can_mend_it => {
                escalation.after(FailedAttempt { cause, defect, ran_on: self.stage.ran_on() }, policy)
            }
            _ => AfterFailure::End,
        };
        let standing = TaskStanding { verdict: attempt.verdict, unverified: attempt.unverified };
        // A test that was asked to fail is an old failure to the next task, so it leaves nothing to mend.
        let is_settled = attempt.verdict == Verdict::Pass || attempt.unverified == Some(Unverified::AskedToFail);
        self.work.has_failed = has_failed || (self.work.has_failed && !is_settled);
        let takeover_is_off = policy.is_some_and(|policy| policy.takeover == TakeoverPair::Off);
        self.history.not_sent_back =
            (has_failed && next == AfterFailure::End && takeover_is_off).then_some(NotSentBack::TakeoverIsOff);
        self.history.attempts.push(attempt);
        match next {
            AfterFailure::SendBack => self.history.corrections += 1,
            AfterFailure::TakeOver(why) => self.history.takeover = Some(why),
            AfterFailure::End => {}
        }
        let correction = (next != AfterFailure::End).then(|| Correction { cycle: escalation.cycle(), cause });
        self.stage = match correction {
            Some(_) => Stage::Correcting { escalation, ran_on: BTreeSet::new(), answer, standing },
            None => Stage::Concluded { escalation, standing },
        };
        self.save(context);
        correction
    }

    /// Any stage → Concluded, with no verdict.
    pub fn leave_unverified(&mut self, why: Unverified, context: &mut Context<'_>) {
        let standing = TaskStanding::unverified(why);
        self.enter(Stage::Concluded { escalation: self.escalation(), standing }, context);
    }

    /// Correcting → GivingUp, giving the answer to end the turn on. The FAIL that led to the correction stands.
    /// In any other stage, nothing changes and the result is `None`.
    pub fn give_up(&mut self, context: &mut Context<'_>) -> Option<Arc<str>> {
        let Stage::Correcting { escalation, answer, .. } = &self.stage else { return None };
        let answer = answer.clone();
        self.history.not_sent_back = Some(NotSentBack::CorrectionFailed);
        self.enter(Stage::GivingUp { escalation: escalation.clone(), answer: answer.clone() }, context);
        Some(answer)
    }

    /// GivingUp → Concluded. Gives whether the task was giving up; in any other stage, nothing changes.
    pub fn finish_giving_up(&mut self) -> bool {
        let Stage::GivingUp { escalation, .. } = &self.stage else { return false };
        self.stage = Stage::Concluded { escalation: escalation.clone(), standing: TaskStanding::FAILED };
        true
    }

    /// Ends the task for good, and gives what the thread's next task takes on.
    pub fn close(self, context: &mut Context<'_>) -> Work {
        context.record(RecordUpdate::TaskClosed(self.number.0));
        if let Some(id) = self.snapshot {
            context.emit(Effect::Snapshot(SnapshotJob::Discard(id)));
        }
        if self.has_unverified_work() { self.work } else { self.work.after_verdict() }
    }

    fn enter(&mut self, stage: Stage, context: &mut Context<'_>) {
        let has_news = stage.standing() != self.stage.standing();
        self.stage = stage;
        if has_news {
            self.save(context);
        }
    }
}

/// What a task is told while it stays in its stage.
impl Task {
    /// Opens the task's checkpoint, as a call of the agent's or of a sub-agent's goes out. Gives the snapshot that the
    /// call's tools have to wait for.
    pub fn open_checkpoint(&mut self, context: &mut Context<'_>) -> Option<SnapshotId> {
        let snapshot = self.snapshot?;
        // A batch run needs no watch, because Codex exits when its turn ends.
        if !self.has_open_checkpoint && !context.rules.interface.is_batch() {
            context.emit(Effect::WatchLogs(self.number));
        }
        self.has_open_checkpoint = true;
        Some(snapshot)
    }

    /// Marks the task's checkpoint as closed, and gives its snapshot if the checkpoint was open until now.
    pub fn mark_checkpoint_closed(&mut self) -> Option<SnapshotId> {
        let was_open = std::mem::take(&mut self.has_open_checkpoint);
        if was_open { self.snapshot } else { None }
    }

    /// Notes the route of a call in a correction, which uses up any offer of the frontier.
    ///
    /// Under a mandate the last attempt does not run on Root, and then the record does not speak of a takeover.
    pub fn note_decision(&mut self, jev_declined_frontier: bool, is_on_takeover_pair: bool, context: &mut Context<'_>) {
        let Stage::Correcting { escalation, .. } = &mut self.stage else { return };
        escalation.call_decided(jev_declined_frontier);
        if escalation.takeover().is_some() && !is_on_takeover_pair && self.history.takeover.is_some() {
            self.history.takeover = None;
            self.save(context);
        }
    }

    /// Notes a call of the agent's or of a sub-agent's that the upstream took on, and that has ended.
    pub fn note_call(&mut self, call: &CallRecord, context: &mut Context<'_>) {
        self.work.note_call(call);
        if let Stage::Working { ran_on, .. } | Stage::Correcting { ran_on, .. } = &mut self.stage {
            ran_on.extend(call.pair());
        }
        if call.status != CallStatus::Completed || call.kind != CallKind::Turn {
            return;
        }
        self.completed_calls += 1;
        // An answer that calls no tool ends the turn. Should the Stop hook not follow, this standing is the last.
        if call.tool_calls == 0
            && let Stage::Working { standing, .. } | Stage::Correcting { standing, .. } = &mut self.stage
        {
            let why = if context.rules.may_verify() { Unverified::HookDidNotRun } else { Unverified::Disabled };
            *standing = TaskStanding::unverified(why);
            self.save(context);
        }
    }

    /// Notes that the agent or a sub-agent has used a tool, and so may have changed files.
    pub fn note_tool_use(&mut self) {
        self.used_tools = true;
        self.work.used_tools = true;
    }

    /// Takes in a call that an earlier task pays for, but whose edits this task's verdict has to cover.
    pub fn note_work_of_earlier_task(&mut self, call: &CallRecord) {
        self.work.note_call(call);
    }

    /// Notes which files the task has changed.
    pub fn note_files(&mut self, mut files: Vec<String>, context: &mut Context<'_>) {
        files.truncate(MOST_FILES_NAMED);
        if files != self.history.files {
            self.history.files = files;
            self.save(context);
        }
    }

    /// Notes that the task has run into a limit of the budget, and gives whether that is the first time.
    pub fn note_limit(&mut self, limit: BudgetLimit, context: &mut Context<'_>) -> bool {
        let is_first = self.history.limit.is_none();
        if is_first {
            self.history.limit = Some(limit);
            self.save(context);
        }
        is_first
    }

    /// Notes how likely Jev thinks it that the request calls for a change to files.
    pub fn note_need_for_change(&mut self, probability: f64) {
        self.needs_change = probability > NEEDS_CHANGE_ABOVE;
    }
}

/// What can be read from a task.
impl Task {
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

    /// Whether the task has no verdict because a sub-agent was still at work.
    pub fn awaits_a_subagent(&self) -> bool {
        self.stage.standing().unverified == Some(Unverified::SubagentAtWork)
    }

    /// The answer that the turn ends on, once a correction has been given up.
    pub fn closing_answer(&self) -> Option<Arc<str>> {
        let Stage::GivingUp { answer, .. } = &self.stage else { return None };
        Some(answer.clone())
    }

    /// What the footer says that the task is doing, if that is more than plain work.
    pub fn phase(&self, most_corrections: u8) -> Option<Phase> {
        match &self.stage {
            Stage::Verifying { .. } => Some(Phase::Verifying),
            Stage::Correcting { escalation, .. } if escalation.takeover().is_some() => Some(Phase::LastAttempt),
            Stage::Correcting { escalation, .. } => {
                Some(Phase::Correction { cycle: escalation.cycle(), most: most_corrections })
            }
            _ => None,
        }
    }

    /// Whether the task would leave work for the next one to verify, if it were closed now.
    pub fn has_unverified_work(&self) -> bool {
        match self.stage.standing().unverified {
            Some(Unverified::SubagentAtWork | Unverified::AwaitsUser) => {
                self.work.used_tools || self.has_inherited_work
            }
            // A turn that only answers a question does not verify earlier work, and so hands that work on.
            Some(Unverified::NoChanges) => self.has_inherited_work,
            _ => self.work.used_tools && !self.is_concluded(),
        }
    }

    /// What the thread's work still needs, if the turn ends now.
    pub fn backlog_state(&self, rules: &RunRules) -> BacklogState {
        let lacks_a_verdict = self.has_unverified_work() || (self.has_inherited_work && !self.is_concluded());
        if self.stage.standing().verdict == Verdict::Fail {
            BacklogState::NeedsRepair
        } else if lacks_a_verdict && self.work.is_to_be_verified(rules) {
            BacklogState::NeedsVerdict
        } else if self.work.has_failed {
            // An earlier attempt failed, and nothing has passed since.
            BacklogState::NeedsRepair
        } else {
            BacklogState::Empty
        }
    }

    pub fn has_inherited_work(&self) -> bool {
        self.has_inherited_work
    }

    pub fn has_open_checkpoint(&self) -> bool {
        self.has_open_checkpoint
    }

    pub fn snapshot(&self) -> Option<SnapshotId> {
        self.snapshot
    }

    pub fn used_tools(&self) -> bool {
        self.used_tools
    }

    pub fn needs_change(&self) -> bool {
        self.needs_change
    }

    pub fn work(&self) -> &Work {
        &self.work
    }

    pub fn completed_calls(&self) -> usize {
        self.completed_calls
    }

    fn is_concluded(&self) -> bool {
        matches!(self.stage, Stage::Concluded { .. })
    }

    fn id(&self, context: &Context<'_>) -> TaskId {
        TaskId::in_run(&context.rules.run_id, self.number.0)
    }

    fn save(&self, context: &mut Context<'_>) {
        context.record(RecordUpdate::Task(self.number.0, self.record(context)));
    }

    fn record(&self, context: &Context<'_>) -> TaskRecord {
        let TaskStanding { verdict, unverified } = self.stage.standing();
        TaskRecord {
            id: self.id(context),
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
