//! What the session learns from an app-server's client, such as an editor: which threads it has open, and how.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::state::{OpenThread, Session};
use crate::codex::upstream::Upstream;
use crate::codex::wire::request::{Envelope, ThreadSource};
use crate::conversation::{ClientThread, Event};
use crate::ledger::lines::turn::AfterStop;
use crate::ledger::turn_log::TurnResult;
use crate::terms::{ThreadId, TurnId};

impl Session {
    /// Notes that the client has started, resumed or forked a thread.
    pub fn thread_opened(&self, thread: ThreadId, client: ClientThread) {
        let names_a_model = client.names_a_model;
        let opened = OpenThread { client, upstream: self.services().upstream.clone() };
        // Resuming a thread that is still loaded changes nothing in Codex, so what we know of it stays too.
        self.open_threads.lock().entry(thread).or_insert(opened).client.names_a_model |= names_a_model;
    }

    /// Notes how the client has begun a turn. In Codex, a model or a folder that is named for one turn holds for the
    /// later ones.
    pub fn thread_used(&self, thread: &ThreadId, names_a_model: bool, asks_for_a_title: bool, folder: Option<PathBuf>) {
        if let Some(OpenThread { client, .. }) = self.open_threads.lock().get_mut(thread) {
            client.names_a_model |= names_a_model;
            // A client makes up a title in a throwaway thread, on a model of its own choice.
            client.is_titling = asks_for_a_title && client.is_ephemeral && client.names_a_model;
            if let Some(folder) = folder {
                client.folder = folder;
            }
        }
    }

    /// What to tell the user if a thread's calls do not come through us. Only the provider that the server started with
    /// leads to the proxy.
    pub fn why_thread_bypasses_proxy(&self, thread: &ThreadId) -> Option<String> {
        let ours = &self.services().upstream.provider;
        let theirs = self.client_of(thread)?.provider.filter(|theirs| theirs != ours)?;
        Some(format!(
            "route-codex: this thread's modelProvider is {theirs}, and only {ours} comes through route-codex, \
             so it is not routed, checked or recorded"
        ))
    }

    /// Notes that Codex has told the client of a turn's end, and gives the turn's conclusion as a line and as data. A
    /// sub-agent's turn has none.
    pub fn turn_completed(self: &Arc<Self>, thread: &ThreadId, turn: &TurnId) -> Option<(String, TurnResult)> {
        if !self.open_threads.lock().contains_key(thread) {
            return None;
        }
        let task = self.conversations.lock().task_of_turn(turn)?;
        let conversation = self.conversations.lock().of_turn(turn)?;
        self.handle(&conversation, Event::TurnCompleted { turn: turn.clone() });
        // A batch run shows no line for a turn.
        self.services().shows_turns_in?;
        let result = self.recorder.end_turn(task.0)?;
        Some((self.recorder.turn_line(task.0, AfterStop::End)?, result))
    }

    /// Lets go of a thread that Codex has unloaded.
    pub fn thread_ended(self: &Arc<Self>, thread: &ThreadId) {
        self.open_threads.lock().remove(thread);
        self.thread_logs.forget(thread);
        let effects = self.conversations.lock().end(thread, Timestamp::now());
        self.run_final_effects(effects);
    }

    /// Says whether a request is of the one thread that `exec` opens for its user, however `--thread-source`
    /// labels it. Of the threads that could be the user's, the first to make a request is. Any other is Codex's own.
    pub(super) fn claim_exec_thread(&self, envelope: &Envelope) -> bool {
        let may_be_users = matches!(envelope.source, ThreadSource::User | ThreadSource::Unclaimed);
        let Some(thread) = &envelope.thread else { return false };
        may_be_users && self.services().has_one_thread && self.exec_thread.get_or_init(|| thread.clone()) == thread
    }

    /// What an app-server's client has said of a thread, or `None` if no client has it open.
    pub(super) fn client_of(&self, thread: &ThreadId) -> Option<ClientThread> {
        Some(self.open_threads.lock().get(thread)?.client.clone())
    }

    /// Where Codex itself would send a thread's request.
    pub fn upstream_for(&self, thread: Option<&ThreadId>, is_chatgpt_login: bool) -> Arc<Upstream> {
        let current = self.services().upstream.clone();
        match thread.and_then(|thread| Some(self.open_threads.lock().get(thread)?.upstream.clone())) {
            Some(opened_with) => opened_with.as_of_now(&current, is_chatgpt_login).into(),
            None => current,
        }
    }
}
