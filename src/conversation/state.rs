//! All that belongs to one thread of the user's, and when it can be let go.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::context::Context;
use super::messages::{CallId, ClientThread, TaskNumber};
use super::privacy::Privacy;
use super::questions::Questions;
use super::task::Task;
use super::thread::{CallContext, OpenCall, Thread};
use crate::codex::wire::errors::ErrorKind;
use crate::ledger::records::CallRecord;
use crate::routing::Policy;
use crate::routing::mandate::Mandates;
use crate::terms::{BudgetUse, ThreadId, TurnId};

/// Twice as long as a prompt cache lasts, so that nothing worth keeping warm is lost.
const IDLE_LIMIT: SignedDuration = SignedDuration::from_hours(1);
/// An approval can wait for days, and the work before it still has to be verified.
const UNFINISHED_LIMIT: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Conversation {
    /// The id of the user's thread.
    pub root: ThreadId,
    /// The user's thread, and those that it has spawned, by id.
    pub threads: HashMap<ThreadId, Thread>,
    pub task: Option<Task>,
    pub mandates: Mandates,
    /// With the settings of the project that its latest task is in.
    pub policy: Arc<Policy>,
    pub budget_use: BudgetUse,
    pub client: Option<ClientThread>,
    /// The calls that ended before the conversation had a task, each with its number.
    pub early_calls: Vec<(u32, CallRecord)>,
    pub privacy: Privacy,
    pub calls: HashMap<CallId, OpenCall>,
    pub questions: Questions,
    /// Why the latest call of the user's thread failed, if that was a compaction.
    pub failed_compaction: Option<ErrorKind>,
    pub last_active: Timestamp,
    /// False from when it is shrunk until its next event.
    pub is_warm: bool,
}

impl Conversation {
    pub fn new(root: &ThreadId, mandates: Mandates, policy: Policy, now: Timestamp) -> Self {
        Self {
            root: root.to_owned(),
            threads: HashMap::new(),
            task: None,
            mandates,
            policy: policy.into(),
            budget_use: BudgetUse::default(),
            client: None,
            early_calls: Vec::new(),
            privacy: Privacy::default(),
            calls: HashMap::new(),
            questions: Questions::default(),
            failed_compaction: None,
            last_active: now,
            is_warm: true,
        }
    }

    /// The task, if it is still the current one.
    pub fn task_mut(&mut self, id: TaskNumber) -> Option<&mut Task> {
        self.task.as_mut().filter(|task| task.id == id)
    }

    pub fn task_of_turn(&self, turn: &TurnId) -> Option<&Task> {
        self.task.as_ref().filter(|task| task.turn.as_ref() == Some(turn))
    }

    pub fn thread_of(&mut self, place: &CallContext) -> Option<&mut Thread> {
        self.threads.get_mut(place.thread.as_ref()?)
    }

    pub fn has_seen_turn(&self, turn: &TurnId) -> bool {
        self.threads.values().any(|thread| thread.serving.as_ref().is_some_and(|(served, _)| served == turn))
    }

    pub fn subagents_since(&self, time: Timestamp) -> impl Iterator<Item = &ThreadId> {
        let spawned = self.threads.iter().filter(|(id, thread)| **id != self.root && thread.host.is_some());
        spawned.filter(move |(_, thread)| thread.last_active >= time).map(|(id, _)| id)
    }

    /// Whether nothing is under way, and nothing has happened for long.
    pub fn is_spent(&self, now: Timestamp) -> bool {
        let is_unfinished = self.task.as_ref().is_some_and(Task::has_unverified_work);
        let limit = if is_unfinished { UNFINISHED_LIMIT } else { IDLE_LIMIT };
        self.is_at_rest() && now.duration_since(self.last_active) > limit
    }

    pub fn is_at_rest(&self) -> bool {
        self.calls.is_empty() && self.questions.are_answered()
    }

    pub fn forget_spent_threads(&mut self, now: Timestamp) {
        // With no log to say so, this is also how a sub-agent that gave up stops counting as at work.
        self.threads.retain(|id, thread| *id == self.root || now.duration_since(thread.last_active) <= IDLE_LIMIT);
    }

    /// Frees what the next call can bring again, and what was asked ahead for it.
    pub fn shrink(&mut self) {
        if self.calls.is_empty() {
            for (id, thread) in &mut self.threads {
                thread.transcript.shrink();
                self.questions.withdraw_guesses(id);
            }
            self.questions.forget_finished();
            self.questions.shrink();
            self.calls.shrink_to_fit();
            self.is_warm = false;
        }
    }

    pub fn end(self, context: &mut Context<'_>) {
        if let Some(task) = self.task {
            task.close(context);
        }
    }
}
