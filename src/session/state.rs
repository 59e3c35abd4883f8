//! What a session holds: its conversations, the services that their effects use, and the calls that are waiting.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::project::Projects;
use super::switches::SwitchFiles;
use super::thread_logs::ThreadLogs;
use crate::codex::launch::arguments::Interface;
use crate::codex::upstream::Upstream;
use crate::conversation::{CallId, ClientThread, ConversationId, Conversations, Order};
use crate::jev::Adviser;
use crate::ledger::cap::Cap;
use crate::ledger::recorder::Recorder;
use crate::terms::{AccountDigest, ThreadId};
use crate::verification::Examiner;

const FAULT: &str = "route-codex hit a bug, and a call went on without it; ROUTE_CODEX_LOG=FILE records the details";

/// The live state of one run. It is shared by everything that serves Codex, so each field has its own lock.
pub struct Session {
    pub recorder: Recorder,
    /// The answer of a turn that Codex ended in error because of our correction. `exec` prints it in Codex's place.
    pub rescued_answer: Mutex<Option<Arc<str>>>,
    /// Is cancelled when the run has reached its hard limit on cost or calls.
    pub stopped_by_cap: CancellationToken,
    /// Announces each thread whose checks begin, so that its client can be told.
    pub checks_began: broadcast::Sender<ThreadId>,
    pub(super) conversations: Mutex<Conversations>,
    pub(super) services: Mutex<Arc<Services>>,
    pub(super) thread_logs: ThreadLogs,
    pub(super) waiting_calls: WaitingCalls,
    /// The threads that an app-server's client has open.
    pub(super) open_threads: Mutex<HashMap<ThreadId, OpenThread>>,
    /// The user's only thread in an `exec` run, once it has made a call.
    pub(super) exec_thread: OnceLock<ThreadId>,
    /// The ChatGPT account that Codex last called with, whose quota the budget goes by.
    pub(super) account: Mutex<Option<AccountDigest>>,
    /// Where each new turn is announced, once [`Session::hold_new_turns`] has been called.
    pub(super) new_turns: OnceLock<mpsc::UnboundedSender<TurnHold>>,
    /// The work that the end of the run waits for: calls and effects that have yet to be recorded, and notices that
    /// have yet to be given.
    pub(super) awaited_at_exit: TaskTracker,
    /// The checkpoints that are being closed, which the end of the run waits for.
    pub(super) closing_checkpoints: TaskTracker,
    /// Is notified when an answer begins to stream, if [`Services::watches_answers`].
    pub(super) answer_began: Notify,
}

/// Holds a new turn's first call back, until it is dropped.
pub type TurnHold = oneshot::Sender<()>;

/// What a session carries out effects with, and the facts about the run that govern how. All of it is replaced at once
/// when the user changes a setting.
pub struct Services {
    /// The way to Jev, or `None` if this run does without.
    pub adviser: Option<Adviser>,
    /// The way to another version of Jev, which is asked for comparison only.
    pub second_adviser: Option<Adviser>,
    pub switches: SwitchFiles,
    pub projects: Arc<Projects>,
    pub upstream: Arc<Upstream>,
    pub examiner: Arc<Examiner>,
    /// The interface in which a line is shown at the end of each turn. It is `None` in a batch run (`exec` or
    /// `review`), where the terminal is ours to write to.
    pub shows_turns_in: Option<Interface>,
    /// Whether the user has just one thread, as in `exec`.
    pub has_one_thread: bool,
    /// Whether a [`Trial`](super::Trial) wants to know when an answer begins, in order to interrupt it.
    pub watches_answers: bool,
    pub cap: Cap,
    /// Counts the tasks of a thread that Codex has reverted, but whose changes are still in the files. It blocks.
    pub reverted_tasks: Arc<dyn Fn(&ThreadId) -> usize + Send + Sync>,
}

impl Services {
    /// Whether nobody waits at a screen, as in `exec`.
    pub fn is_batch(&self) -> bool {
        self.shows_turns_in.is_none()
    }
}

/// A thread that an app-server's client has open.
pub(super) struct OpenThread {
    pub client: ClientThread,
    /// The upstream at the time when the thread was opened. Codex keeps to that one, whatever the config says later.
    pub upstream: Arc<Upstream>,
}

/// The calls that are waiting for their conversation to give them an [`Order`].
#[derive(Default)]
pub(super) struct WaitingCalls {
    senders: Mutex<HashMap<(ConversationId, CallId), oneshot::Sender<Order>>>,
    calls_begun: AtomicU32,
}

impl Session {
    pub(super) fn new(
        conversations: Conversations,
        services: Services,
        thread_logs: ThreadLogs,
        recorder: Recorder,
    ) -> Self {
        Self {
            recorder,
            rescued_answer: Mutex::default(),
            stopped_by_cap: CancellationToken::new(),
            checks_began: broadcast::Sender::new(64),
            conversations: Mutex::new(conversations),
            services: Mutex::new(services.into()),
            thread_logs,
            waiting_calls: WaitingCalls::default(),
            open_threads: Mutex::default(),
            exec_thread: OnceLock::new(),
            account: Mutex::default(),
            new_turns: OnceLock::new(),
            awaited_at_exit: TaskTracker::new(),
            closing_checkpoints: TaskTracker::new(),
            answer_began: Notify::new(),
        }
    }

    /// The current services. Work that is under way keeps the ones that it began with.
    pub(super) fn services(&self) -> Arc<Services> {
        self.services.lock().clone()
    }

    /// Runs some work of ours, and gives `None` if it panics. A bug then costs a call its routing or its record, and
    /// never the call.
    pub fn shielded<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| self.recorder.notice(FAULT)).ok()
    }

    /// Whether routing is switched off just now.
    pub async fn is_off(&self) -> bool {
        self.services().switches.read(false).await.off
    }

    pub fn saw_a_call(&self) -> bool {
        self.conversations.lock().has_seen_a_call()
    }

    /// Notes the ChatGPT account that Codex has just called with, or `None` for an API key.
    pub fn signed_in_as(&self, account: Option<AccountDigest>) {
        *self.account.lock() = account;
    }

    /// Resolves at once while the run is within its cap. Past the cap it has Codex interrupted, and never resolves, so
    /// the call never leaves.
    pub async fn halt_if_past_cap(&self) {
        if let Some(stop) = self.recorder.stop_at(self.services().cap) {
            self.recorder.notice(stop);
            self.stopped_by_cap.cancel();
            std::future::pending().await
        }
    }
}

impl WaitingCalls {
    pub fn next_id(&self) -> CallId {
        CallId(self.calls_begun.fetch_add(1, Ordering::Relaxed))
    }

    /// Has a call wait for an order. The receiver fails if none will come.
    pub fn expect_order(&self, conversation: &ConversationId, call: CallId) -> oneshot::Receiver<Order> {
        let (sender, order) = oneshot::channel();
        self.senders.lock().insert((conversation.clone(), call), sender);
        order
    }

    pub fn stop_expecting(&self, conversation: &ConversationId, call: CallId) {
        self.senders.lock().remove(&(conversation.clone(), call));
    }

    /// Gives a call its order, if it is still waiting.
    pub fn deliver(&self, conversation: &ConversationId, call: CallId, order: Order) {
        let sender = self.senders.lock().remove(&(conversation.clone(), call));
        if let Some(sender) = sender
            && sender.send(order).is_err()
        {
            tracing::debug!(call = call.0, "Codex left before its call was decided");
        }
    }

    /// Lets all the waiting calls of a conversation go on unrouted, because no order will come for them.
    pub fn release(&self, conversation: &ConversationId) {
        self.senders.lock().retain(|(waiting_in, _), _| waiting_in != conversation);
    }
}
