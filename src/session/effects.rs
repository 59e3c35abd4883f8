//! Handing an event to its conversation, and carrying out each effect that comes back.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};

use super::state::{Services, Session};
use super::{log, privacy};
use crate::conversation::{
    CheckpointToClose, ConversationId, Effect, Event, HookStep, Inspection, PrivacyContext, ProjectFacts, TaskNumber,
};
use crate::platform::trace::OrLog;
use crate::platform::{blocking, console};
use crate::routing::Budget;
use crate::routing::deny::PrivacyRefusal;
use crate::routing::disclosure::Said;
use crate::terms::{BudgetUse, ThreadId};

/// How long an inspection may take. Calls wait for it, so past this limit the conversation is taken to be private.
const INSPECTION_LIMIT: Duration = Duration::from_secs(10);
const UNINSPECTED: &str =
    "Jev is not asked about a thread whose paths could not be checked against privacy.deny in time";
/// How long a call waits for the store to say what all runs have spent.
const BUDGET_READ_LIMIT: Duration = Duration::from_secs(2);
const BUDGET_UNREAD: &str =
    "the records could not be read, so budget.day_usd and budget.quota_percent may not have held";
/// How often Codex's log is read for the end of a turn. An interrupted task's checkpoint has to close before the user
/// edits a file, and nobody does that this soon after pressing Esc.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

impl Session {
    /// Hands an event to a conversation, and runs or starts its effects. Gives the next step for a waiting Stop hook,
    /// if the event leads to one.
    pub(super) fn handle(self: &Arc<Self>, id: &ConversationId, event: Event<'_>) -> Option<HookStep> {
        let Some(effects) = self.shielded(|| self.conversations.lock().handle(id, event, Timestamp::now())) else {
            self.waiting_calls.release(id);
            return None;
        };
        self.run_all(id, effects)
    }

    /// Runs effects in order, and gives the last step for the Stop hook among them.
    fn run_all(self: &Arc<Self>, id: &ConversationId, effects: Vec<Effect>) -> Option<HookStep> {
        let mut hook_step = None;
        for effect in effects {
            hook_step = self.run(id, effect).or(hook_step);
        }
        hook_step
    }

    /// Runs the effects of conversations that are ending. No answer is awaited, so they need no conversation's id.
    pub(super) fn run_final_effects(self: &Arc<Self>, effects: Vec<Effect>) {
        self.run_all(&ConversationId::default(), effects);
    }

    /// Tells a conversation what is new in Codex's log of a thread, if that log is being followed.
    pub(super) async fn read_log(self: &Arc<Self>, id: &ConversationId, thread: &ThreadId) {
        if let Some(news) = self.thread_logs.news(thread).await {
            self.handle(id, news);
        }
    }

    /// Tells a conversation how much of its budget is used, if it has one.
    pub(super) async fn tell_budget_use_if_set(self: &Arc<Self>, id: &ConversationId) {
        let budget = self.conversations.lock().budget_of(id);
        if let Some((task, budget)) = budget {
            self.tell_budget_use(&budget, id, task).await;
        }
    }

    /// Runs one effect. This is called on the thread that relays every call, so whatever could block is only started.
    fn run(self: &Arc<Self>, id: &ConversationId, effect: Effect) -> Option<HookStep> {
        log::effect(&effect);
        match effect {
            Effect::ReadProject { task, thread, folders, last_words } => {
                self.answer_later(id, async move |session, id| {
                    let project = session.read_project(&id, task, thread, folders, last_words).await;
                    Some(Event::ProjectRead { task, project, off: session.is_off().await })
                })
            }
            Effect::Inspect(inspection) => self.answer_later(id, async move |session, _| {
                Some(Event::Inspected { finding: session.inspect(*inspection).await })
            }),
            Effect::AskJev { question, state, second_opinion, is_first } => {
                self.answer_later(id, async move |session, _| {
                    let Services { adviser, second_adviser, .. } = &*session.services();
                    let adviser = if second_opinion { second_adviser.as_ref()? } else { adviser.as_ref()? };
                    let consultation =
                        if is_first { adviser.consult_first(&state).await } else { adviser.consult(&state).await };
                    Some(Event::JevAnswered { question, consultation })
                })
            }
            Effect::LookAhead { thread } => {
                self.thread_logs.follow(&thread);
                self.answer_later(id, async move |session, id| {
                    let (off, ()) = tokio::join!(session.is_off(), session.read_log(&id, &thread));
                    Some(Event::ToolsRunning { thread, off })
                });
            }
            Effect::Order { call, order } => self.waiting_calls.deliver(id, call, order),
            Effect::Snapshot(job) => self.services().examiner.tracked_tasks.take_or_discard(job),
            Effect::CloseCheckpoint(closing) => self.close_checkpoint(id, closing),
            Effect::WatchLogs(task) => self.watch_logs(id, task),
            Effect::Hook(step) => return Some(step),
            Effect::AnswerForCodex(answer) => *self.rescued_answer.lock() = Some(answer),
            Effect::Record(record) => self.recorder.add(record),
            Effect::KeepLastLines(task, last_lines) => self.recorder.keep_last_lines(task.0, last_lines),
            // In a batch run no turn's line will show an alert, but the terminal is ours to write to.
            Effect::Alert(text) if self.services().is_batch() => {
                if self.recorder.notice_said_now(&text) {
                    self.awaited_at_exit.spawn_blocking(move || console::say(text));
                }
            }
            Effect::Hint(text) => self.recorder.notice(text),
            Effect::Notice(text) | Effect::Alert(text) => {
                let task = self.conversations.lock().task_of(id);
                self.recorder.notice_about(task.map(|task| task.0), text);
            }
        }
        None
    }

    /// Does some work in a Tokio task of its own, and hands the event that it gives to the conversation. If it gives
    /// none, or panics, the conversation's waiting calls go on unrouted.
    fn answer_later<Work>(self: &Arc<Self>, id: &ConversationId, work: impl FnOnce(Arc<Self>, ConversationId) -> Work)
    where
        Work: Future<Output = Option<Event<'static>>> + Send + 'static,
    {
        let work = tokio::spawn(work(self.clone(), id.clone()));
        let (session, id) = (self.clone(), id.clone());
        self.awaited_at_exit.spawn(async move {
            if let Ok(Some(event)) = work.await {
                session.handle(&id, event);
            } else {
                session.waiting_calls.release(&id);
            }
        });
    }

    /// Reads a new task's project, and the backlog of a thread that was resumed. If the project has a budget, the
    /// conversation also hears how much of that is used.
    async fn read_project(
        self: &Arc<Self>,
        id: &ConversationId,
        task: TaskNumber,
        resumed_thread: Option<ThreadId>,
        folders: Vec<PathBuf>,
        last_words: Option<Said>,
    ) -> ProjectFacts {
        let services = self.services();
        let read = move || {
            let (mut project, notice) = services.projects.for_task(&folders, last_words.as_ref());
            if let Some(thread) = resumed_thread {
                project.backlog_state = services.examiner.tracked_tasks.backlog.state_of(&thread);
            }
            (project, notice)
        };
        let (project, notice) = blocking::call(read).await.unwrap_or_default();
        if let Some(notice) = notice {
            self.recorder.notice_about(Some(task.0), notice);
        }
        // A reopened chat shows the agent's last words but not our verdict on them, so the user is reminded of that.
        if !self.services().is_batch()
            && let Some(reminder) = project.backlog_state.reminder()
        {
            self.recorder.notice_about(Some(task.0), reminder);
        }
        let budget = self.conversations.lock().policy_with(&project.settings).budget;
        if budget.is_set() {
            self.tell_budget_use(&budget, id, task).await;
        }
        project
    }

    /// Tells a conversation what this task has cost. If the budget limits the day or the quota, it also reads from the
    /// store what all runs have used of those.
    async fn tell_budget_use(self: &Arc<Self>, budget: &Budget, id: &ConversationId, task: TaskNumber) {
        let now = ZonedDateTime::now();
        let mut budget_use = BudgetUse { date: now.date(), ..BudgetUse::default() };
        if budget.day.is_some() || budget.quota_percent.is_some() {
            let midnight = now.start_of_day().map_or(now.timestamp(), |start| start.timestamp());
            let account = self.account.lock().clone();
            match tokio::time::timeout(BUDGET_READ_LIMIT, self.recorder.spent_by_all_runs(midnight, account)).await {
                Ok(Some(spent)) => {
                    budget_use.today = spent.cost;
                    budget_use.quota = spent.quota;
                }
                _ => self.recorder.notice(BUDGET_UNREAD),
            }
        }
        budget_use.task = self.recorder.cost_of(task.0);
        self.handle(id, Event::BudgetUseRead(budget_use));
    }

    /// Checks what a conversation has touched against the privacy rules. Calls wait for the finding, so an inspection
    /// that panics or exceeds [`INSPECTION_LIMIT`] gives a refusal.
    async fn inspect(self: Arc<Self>, inspection: Inspection) -> Result<PrivacyContext, PrivacyRefusal> {
        let projects = self.services().projects.clone();
        let work = blocking::call(move || privacy::inspect(&projects, inspection));
        let finding = tokio::time::timeout(INSPECTION_LIMIT, work).await.or_log("cannot inspect a thread").flatten();
        let cleared = finding.unwrap_or_else(|| Err(PrivacyRefusal::InDoubt(UNINSPECTED.into())))?;
        // Finding out whether a rule covers anything can walk a whole tree, so no call waits for that.
        for rule in cleared.maybe_unmatched {
            let session = self.clone();
            self.awaited_at_exit.spawn_blocking(move || {
                if let Some(notice) = rule.notice_if_unmatched() {
                    session.recorder.notice(notice);
                }
            });
        }
        Ok(cleared.privacy_context)
    }

    fn close_checkpoint(self: &Arc<Self>, id: &ConversationId, closing: CheckpointToClose) {
        let (session, id, task) = (self.clone(), id.clone(), closing.task);
        let closed = self.services().examiner.tracked_tasks.close(closing);
        self.closing_checkpoints.spawn(async move {
            session.handle(&id, Event::CheckpointClosed { task, closed: closed.await });
        });
    }

    /// Keeps reading the logs of a task's threads, until the task is no longer at work.
    fn watch_logs(self: &Arc<Self>, id: &ConversationId, task: TaskNumber) {
        let (session, id) = (self.clone(), id.clone());
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(WATCH_INTERVAL).await;
                let Some(threads) = session.conversations.lock().logs_to_watch(&id, task) else { return };
                for thread in threads {
                    session.thread_logs.follow(&thread);
                    session.read_log(&id, &thread).await;
                }
            }
        });
    }
}
