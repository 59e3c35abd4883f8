//! Handing events to the conversations, and running their effects. No rule is here.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::command_logs::CommandLogs;
use super::log;
use super::switches::SwitchFiles;
use crate::codex::launch::arguments::Interface;
use crate::codex::upstream::Upstream;
use crate::conversation::{
    CallId, ClientThread, ConversationId, Conversations, Effect, Event, HookStep, Inspection, Order, PrivacyContext,
    Project, Rules,
};
use crate::jev::Adviser;
use crate::ledger::cap::Cap;
use crate::ledger::recorder::Recorder;
use crate::platform::{blocking, console};
use crate::routing::deny::Refusal;
use crate::session::privacy;
use crate::session::project::Projects;
use crate::terms::{AccountDigest, Pair, ThreadId, TurnId};
use crate::verification::Examiner;

const FAULT: &str = "route-codex hit a bug, and a call went on without it; ROUTE_CODEX_LOG=FILE records the details";
const UNINSPECTED: &str =
    "Jev is not asked about a thread whose paths could not be checked against privacy.deny in time";
const INSPECTION_LIMIT: Duration = Duration::from_secs(10);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

type Waiter = oneshot::Sender<Order>;

pub struct Session {
    pub(super) conversations: Mutex<Conversations>,
    services: Mutex<Arc<Services>>,
    pub(super) command_logs: CommandLogs,
    /// The threads that an app-server's client has open, by id.
    pub(super) open_threads: Mutex<HashMap<ThreadId, OpenThread>>,
    pub(super) first_thread: OnceLock<ThreadId>,
    /// The ChatGPT account that Codex last called with, whose quota the budget goes by.
    pub(super) account: Mutex<Option<AccountDigest>>,
    pub recorder: Recorder,
    /// Calls that wait for their order.
    waiting: Mutex<HashMap<(ConversationId, CallId), Waiter>>,
    calls_begun: AtomicU32,
    /// Hears of each new turn, which waits until what was sent is dropped.
    new_turns: OnceLock<mpsc::UnboundedSender<oneshot::Sender<()>>>,
    /// Calls and questions that have yet to be recorded.
    pub(super) unrecorded: TaskTracker,
    pub(super) open_checkpoints: TaskTracker,
    /// The answer of a turn that Codex ended in error because of our correction.
    pub rescued_answer: Mutex<Option<Arc<str>>>,
    pub(super) answer_began: Notify,
    pub stopped_by_cap: CancellationToken,
    /// Names each thread whose checks begin.
    pub checks_began: broadcast::Sender<ThreadId>,
}

/// What the effects are carried out with.
pub struct Services {
    pub adviser: Option<Adviser>,
    /// Another version of Jev, asked for comparison only.
    pub second_adviser: Option<Adviser>,
    pub switches: SwitchFiles,
    pub projects: Arc<Projects>,
    pub upstream: Arc<Upstream>,
    pub examiner: Arc<Examiner>,
    /// Who is shown a line at the end of each turn, if anyone.
    pub shows_turns_in: Option<Interface>,
    pub has_one_thread: bool,
    pub watches_answers: bool,
    pub cap: Cap,
    /// How many tasks of a thread Codex has reverted, and whose changes are still in the files. It blocks.
    pub reverted_tasks: Arc<dyn Fn(&ThreadId) -> usize + Send + Sync>,
}

/// A thread that an app-server's client has open.
pub(super) struct OpenThread {
    pub client: ClientThread,
    pub upstream: Arc<Upstream>,
}

impl Session {
    pub fn start(
        conversations: Conversations,
        services: Services,
        command_logs: CommandLogs,
        recorder: Recorder,
    ) -> Arc<Self> {
        let session = Arc::new(Self {
            conversations: Mutex::new(conversations),
            services: Mutex::new(services.into()),
            command_logs,
            open_threads: Mutex::default(),
            first_thread: OnceLock::new(),
            account: Mutex::default(),
            recorder,
            waiting: Mutex::default(),
            calls_begun: AtomicU32::new(0),
            new_turns: OnceLock::new(),
            unrecorded: TaskTracker::new(),
            open_checkpoints: TaskTracker::new(),
            rescued_answer: Mutex::default(),
            answer_began: Notify::new(),
            stopped_by_cap: CancellationToken::new(),
            checks_began: broadcast::Sender::new(64),
        });
        tokio::spawn(session.clone().sweep_for_ever());
        session
    }

    pub(super) fn services(&self) -> Arc<Services> {
        self.services.lock().clone()
    }

    /// What is under way ends with the services that it began with.
    pub fn reconfigure(&self, rules: Rules, services: Services) {
        self.conversations.lock().reconfigure(rules);
        *self.services.lock() = services.into();
    }

    /// From now on, each turn's first call waits until what is received for it has been dropped.
    pub fn hold_new_turns(&self) -> mpsc::UnboundedReceiver<oneshot::Sender<()>> {
        let (sender, turns) = mpsc::unbounded_channel();
        self.new_turns.get_or_init(|| sender);
        turns
    }

    pub(super) async fn wait_if_new(&self, turn: &TurnId) {
        let (held, released) = oneshot::channel();
        let is_new = self.conversations.lock().of_turn(turn).is_none();
        if is_new && self.new_turns.get().is_some_and(|turns| turns.send(held).is_ok()) {
            released.await.unwrap_or_default();
        }
    }

    /// Gives the next step of a waiting hook, if the event leads to one.
    pub(super) fn handle(self: &Arc<Self>, id: &ConversationId, event: Event<'_>) -> Option<HookStep> {
        let Some(effects) = self.shielded(|| self.conversations.lock().handle(id, event, Timestamp::now())) else {
            // No decision will come now, and these calls go on without one.
            self.waiting.lock().retain(|(conversation, _), _| conversation != id);
            return None;
        };
        self.run_all(id, effects)
    }

    pub(super) fn run_all(self: &Arc<Self>, id: &ConversationId, effects: Vec<Effect>) -> Option<HookStep> {
        effects.into_iter().filter_map(|effect| self.run(id, effect)).fold(None, |_, step| Some(step))
    }

    fn run(self: &Arc<Self>, id: &ConversationId, effect: Effect) -> Option<HookStep> {
        log::effect(&effect);
        match effect {
            Effect::ReadProject { task, thread, folders, last_words } => {
                let conversation = id.clone();
                self.answer_later(id, async move |session| {
                    let services = session.services();
                    let read = blocking::call(move || {
                        let (project, notice) = services.projects.for_task(&folders, last_words.as_ref());
                        let backlog_state =
                            thread.map(|thread| services.examiner.starts.backlog.state_of(&thread)).unwrap_or_default();
                        (Project { backlog_state, ..project }, notice)
                    })
                    .await;
                    let (project, notice) = read.unwrap_or_default();
                    // A reopened chat shows the agent's last words, and not what we said of them.
                    let reminder =
                        project.backlog_state.reminder().filter(|_| session.services().shows_turns_in.is_some());
                    for notice in notice.as_deref().into_iter().chain(reminder) {
                        session.recorder.notice_about(Some(task.0), notice);
                    }
                    let budget = session.conversations.lock().policy_with(&project.settings).budget;
                    if budget.is_set() {
                        session.read_budget_use_of(&conversation, task, &budget).await;
                    }
                    Some(Event::ProjectRead { task, project, off: session.is_off().await })
                });
            }
            Effect::Inspect(inspection) => self.answer_later(id, async move |session| {
                Some(Event::Inspected { finding: session.inspect(*inspection).await })
            }),
            Effect::AskJev { question, state, second_opinion, is_first } => {
                self.answer_later(id, async move |session| {
                    let Services { adviser, second_adviser, .. } = &*session.services();
                    let adviser = if second_opinion { second_adviser } else { adviser }.as_ref()?;
                    let consultation =
                        if is_first { adviser.consult_first(&state).await } else { adviser.consult(&state).await };
                    Some(Event::JevAnswered { question, consultation })
                })
            }
            Effect::LookAhead { thread } => {
                self.command_logs.follow(&thread);
                let conversation = id.clone();
                self.answer_later(id, async move |session| {
                    let (off, ()) = tokio::join!(session.is_off(), session.read_log(&conversation, &thread));
                    Some(Event::ToolsRunning { thread, off })
                });
            }
            Effect::Order { call, order } => {
                let waiting = self.waiting.lock().remove(&(id.clone(), call));
                let _ = waiting.map(|waiting| waiting.send(order));
            }
            Effect::Snapshot(job) => self.services().examiner.starts.carry_out(job),
            Effect::CloseCheckpoint(closing) => self.close_checkpoint(id, closing),
            Effect::WatchLogs(task) => self.watch_logs(id, task),
            Effect::Hook(step) => return Some(step),
            Effect::AnswerForCodex(answer) => *self.rescued_answer.lock() = Some(answer),
            Effect::Record(record) => self.recorder.add(record),
            Effect::ShowLastLines(task, last_lines) => self.recorder.show_last_lines(task.0, last_lines),
            // Where no turn's line will show it, the terminal is ours to write to.
            Effect::Alert(text) if self.services().shows_turns_in.is_none() => {
                if self.recorder.notice_said_now(&text) {
                    self.unrecorded.spawn_blocking(move || console::say(text));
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

    /// Calls wait for this, so it always ends.
    async fn inspect(self: Arc<Self>, inspection: Inspection) -> Result<PrivacyContext, Refusal> {
        let projects = self.services().projects.clone();
        let work = blocking::call(move || privacy::inspect(&projects, inspection));
        let finding = tokio::time::timeout(INSPECTION_LIMIT, work).await.ok().flatten();
        let cleared = finding.unwrap_or_else(|| Err(Refusal::InDoubt(UNINSPECTED.into())))?;
        for rule in cleared.unconfirmed {
            let session = self.clone();
            self.unrecorded.spawn_blocking(move || rule.idle_notice().map(|notice| session.recorder.notice(notice)));
        }
        Ok(cleared.privacy_context)
    }

    /// Does the work in a task of its own, and hands its result to the conversation.
    fn answer_later<Work>(self: &Arc<Self>, id: &ConversationId, work: impl FnOnce(Arc<Self>) -> Work)
    where
        Work: Future<Output = Option<Event<'static>>> + Send + 'static,
    {
        let work = tokio::spawn(work(self.clone()));
        let session = self.clone();
        let id = id.clone();
        self.unrecorded.spawn(async move {
            match work.await {
                Ok(Some(event)) => drop(session.handle(&id, event)),
                _ => session.waiting.lock().retain(|(conversation, _), _| *conversation != id),
            }
        });
    }

    pub(super) async fn read_log(self: &Arc<Self>, id: &ConversationId, thread: &ThreadId) {
        if let Some(news) = self.command_logs.news(thread).await {
            self.handle(id, news);
        }
    }

    /// Puts the first call's question while Codex is still starting.
    pub fn foresee(self: &Arc<Self>, request: &str, host: &Pair) {
        let session = self.clone();
        let request = request.to_owned();
        let host = host.clone();
        // In a task, so that Codex is started before the request is screened.
        tokio::spawn(async move {
            session.handle(&ConversationId::at_launch(), Event::RequestForeseen { request: &request, host: &host });
        });
    }

    pub(super) fn next_call(&self) -> CallId {
        CallId(self.calls_begun.fetch_add(1, Ordering::Relaxed))
    }

    /// Resolves when the conversation says what is to be done with this call.
    pub(super) fn expect_order(&self, id: &ConversationId, call: CallId) -> oneshot::Receiver<Order> {
        let (sender, order) = oneshot::channel();
        self.waiting.lock().insert((id.clone(), call), sender);
        order
    }

    pub(super) fn stop_expecting(&self, id: &ConversationId, call: CallId) {
        self.waiting.lock().remove(&(id.clone(), call));
    }

    /// A panic in here costs a call its routing or its record, and never the call.
    pub fn shielded<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| self.recorder.notice(FAULT)).ok()
    }

    async fn sweep_for_ever(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            self.command_logs.forget_idle();
            let effects = self.conversations.lock().sweep(Timestamp::now());
            self.run_all(&ConversationId::default(), effects);
        }
    }

    pub async fn is_off(&self) -> bool {
        self.services().switches.read(false).await.off
    }

    pub fn saw_a_call(&self) -> bool {
        self.conversations.lock().has_seen_a_call()
    }

    /// Opens the connection to Jev, to be ready for the first call.
    pub fn warm_up(&self) {
        if let Some(client) = self.services().adviser.as_ref().map(|adviser| adviser.client.clone()) {
            tokio::spawn(async move { client.connect().await });
        }
    }

    /// Resolves when Codex is to be interrupted: at the cap, or in a proof, when an answer has begun to stream.
    pub async fn wants_an_interrupt(&self) {
        self.stopped_by_cap.run_until_cancelled(self.answer_began.notified()).await;
    }

    /// Waits for what is still under way, so that the records are whole.
    pub async fn settle(self: &Arc<Self>) {
        let deadline = self.services().adviser.as_ref().map_or(Duration::ZERO, |adviser| adviser.deadline);
        self.services().examiner.starts.run_ended.cancel();
        self.unrecorded.close();
        let _ = tokio::time::timeout(deadline + Duration::from_secs(2), self.unrecorded.wait()).await;
    }

    /// Closes the checkpoints that are still open, and records what has waited for a task.
    pub async fn close(self: &Arc<Self>) {
        self.close_all_checkpoints().await;
        let effects = self.conversations.lock().wind_down(Timestamp::now());
        self.run_all(&ConversationId::default(), effects);
    }
}
