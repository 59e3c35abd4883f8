//! What the launcher does with a session, in the order of a run: start it, reconfigure it between turns, and end it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;

use super::state::{Services, Session, TurnHold};
use super::thread_logs::ThreadLogs;
use crate::conversation::{ConversationId, Conversations, Event, RunRules};
use crate::ledger::recorder::Recorder;
use crate::platform::trace::OrLog;
use crate::terms::{Pair, ThreadId};

/// How often idle conversations and logs are let go.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// How long the end of a run waits for records, beyond the time that Jev may take to answer.
const SETTLING_TIME: Duration = Duration::from_secs(2);

impl Session {
    /// Starts a session, with a Tokio task that lets go of whatever has long been idle.
    pub fn start(
        conversations: Conversations,
        services: Services,
        thread_logs: ThreadLogs,
        recorder: Recorder,
    ) -> Arc<Self> {
        let session = Arc::new(Self::new(conversations, services, thread_logs, recorder));
        tokio::spawn(session.clone().sweep_for_ever());
        session
    }

    /// Opens the connection to Jev, to be ready for the first call.
    pub fn warm_up(&self) {
        if let Some(client) = self.services().adviser.as_ref().map(|adviser| adviser.client.clone()) {
            tokio::spawn(async move { client.connect().await });
        }
    }

    /// Puts the first call's question to Jev while Codex is still starting.
    pub fn foresee(self: &Arc<Self>, request: &str, host: &Pair) {
        let (session, request, host) = (self.clone(), request.to_owned(), host.clone());
        // The request has to be screened for secrets, and Codex's start should not wait for that.
        tokio::spawn(async move {
            session.handle(&ConversationId::at_launch(), Event::RequestForeseen { request: &request, host: &host });
        });
    }

    /// From now on, announces each new turn, and holds its first call until the [`TurnHold`] is dropped. That gives the
    /// launcher the time to [reconfigure](Self::reconfigure) the session.
    pub fn hold_new_turns(&self) -> mpsc::UnboundedReceiver<TurnHold> {
        let (sender, turns) = mpsc::unbounded_channel();
        self.new_turns.get_or_init(|| sender);
        turns
    }

    /// Replaces the rules and the services. Work that is under way ends with the services that it began with.
    pub fn reconfigure(&self, rules: RunRules, services: Services) {
        self.conversations.lock().reconfigure(rules);
        *self.services.lock() = services.into();
    }

    /// Resolves when Codex is to be interrupted: at the cap, or when an answer begins to stream in a trial that asks
    /// for an [interrupt](super::Trial::interrupt).
    pub async fn wants_an_interrupt(&self) {
        self.stopped_by_cap.run_until_cancelled(self.answer_began.notified()).await;
    }

    /// Waits a little, once Codex has exited, for the calls and the questions to Jev that are under way, so that the
    /// records are whole. Any snapshot that is still being taken is given up.
    pub async fn settle(self: &Arc<Self>) {
        let services = self.services();
        let jev_deadline = services.adviser.as_ref().map_or(Duration::ZERO, |adviser| adviser.deadline);
        services.examiner.tracked_tasks.run_ended.cancel();
        self.awaited_at_exit.close();
        let recorded = tokio::time::timeout(jev_deadline + SETTLING_TIME, self.awaited_at_exit.wait()).await;
        recorded.or_log("cannot wait any longer for the last records");
    }

    /// Closes the checkpoints that are still open, and records the calls that were held back for a task that never
    /// began.
    pub async fn close(self: &Arc<Self>) {
        let open = self.conversations.lock().ids();
        for id in open {
            self.handle(&id, Event::RunEnded);
        }
        self.closing_checkpoints.close();
        self.closing_checkpoints.wait().await;
        let effects = self.conversations.lock().wind_down(Timestamp::now());
        self.run_final_effects(effects);
    }

    /// The latest of the user's threads that Codex has kept a log of, and so can resume.
    pub async fn thread_to_resume(&self) -> Option<ThreadId> {
        let recent = self.conversations.lock().recent_threads().to_vec();
        self.thread_logs.first_with_a_log(recent).await
    }

    async fn sweep_for_ever(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            self.thread_logs.forget_idle();
            let effects = self.conversations.lock().sweep(Timestamp::now());
            self.run_final_effects(effects);
        }
    }
}
