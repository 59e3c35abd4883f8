//! The parts that make up one conversation, what can be read from them, and when they can be let go.

use jiff::{SignedDuration, Timestamp};

use super::calls::Calls;
use super::choices::UserChoices;
use super::dispatch::Dispatcher;
use super::numbers::TaskNumber;
use super::privacy::Privacy;
use super::questions::Questions;
use super::situation::Assessor;
use super::task::Task;
use super::threads::Threads;
use crate::routing::mandate::Pin;
use crate::terms::{Progress, ThreadId, TurnId};

/// How long an idle conversation or sub-agent is kept. It is twice the life of a prompt cache, so nothing is lost that
/// would have kept one warm.
const IDLE_LIMIT: SignedDuration = SignedDuration::from_hours(1);
/// How long an idle conversation is kept if it has unverified work. An approval can wait for days, and the work before
/// it still has to be verified.
const UNFINISHED_LIMIT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// One thread of the user's, with the sub-agents that it has spawned and its current task.
///
/// The [room's opening](super) says what each part keeps. Events come in through [`Conversation::handle`].
pub struct Conversation {
    pub threads: Threads,
    /// The latest task. It stays here after its turn has ended, until the next turn takes its place.
    pub task: Option<Task>,
    pub calls: Calls,
    pub questions: Questions,
    pub privacy: Privacy,
    pub choices: UserChoices,
    pub last_active: Timestamp,
    /// Whether the threads' histories are held parsed. It is false from a [`Self::shrink`] until the next event.
    pub holds_parsed_histories: bool,
}

impl Conversation {
    pub fn new(root: ThreadId, choices: UserChoices, now: Timestamp) -> Self {
        Self {
            threads: Threads::new(root),
            task: None,
            calls: Calls::default(),
            questions: Questions::default(),
            privacy: Privacy::default(),
            choices,
            last_active: now,
            holds_parsed_histories: true,
        }
    }

    /// Lends the parts that decide where a call should go, for reading only.
    pub fn assessor(&self) -> Assessor<'_> {
        let Self { threads, task, questions, privacy, choices, .. } = self;
        Assessor { threads, task: task.as_ref(), questions, privacy, choices }
    }

    /// Lends the parts that change when a call is sent or fails.
    pub fn dispatcher(&mut self) -> Dispatcher<'_> {
        Dispatcher { threads: &mut self.threads, task: self.task.as_mut(), calls: &mut self.calls }
    }

    /// The task with this number, if it is still the current one.
    pub fn task_mut(&mut self, number: TaskNumber) -> Option<&mut Task> {
        self.task.as_mut().filter(|task| task.number == number)
    }

    /// The task of this turn, if it is still the current one.
    pub fn task_of_turn(&self, turn: &TurnId) -> Option<&Task> {
        self.task.as_ref().filter(|task| task.turn.as_ref() == Some(turn))
    }

    /// The sub-agents that may still write to the project.
    pub fn subagents_at_work(&self) -> Vec<ThreadId> {
        self.threads.subagents_at_work(&self.calls)
    }

    /// The threads whose logs can tell that this task has ended, or `None` once its checkpoint is closed.
    pub fn logs_to_watch(&self, number: TaskNumber) -> Option<Vec<ThreadId>> {
        let task = self.task.as_ref()?;
        if task.number != number || !task.has_open_checkpoint() {
            return None;
        }
        let mut threads = self.subagents_at_work();
        threads.push(self.threads.root_id().clone());
        Some(threads)
    }

    /// Where a thread stands, for the TUI's footer. It is `None` until a call has gone out for that thread, which may
    /// be a sub-agent's.
    ///
    /// `is_idle` is Codex's word that the thread is doing nothing, which is needed because no event marks an
    /// interruption. `pending_pin` is a pin that no call has taken up yet.
    pub fn progress(&self, thread: &ThreadId, is_idle: bool, pending_pin: Option<&Pin>) -> Option<Progress> {
        let last_pair = self.threads.get(thread)?.current.as_ref();
        let task = self.task.as_ref()?;
        let host = self.threads.root().and_then(|root| root.host.as_ref());
        Some(Progress {
            task: task.number.0,
            pair: self.calls.pair_under_way(thread).or(last_pair)?.clone(),
            phase: if is_idle { None } else { task.phase(self.choices.policy().corrections) },
            pin: host.and_then(|host| self.choices.mandate_after(pending_pin, host)),
            day: self.choices.day_budget(),
        })
    }

    /// Whether nothing is under way and nothing has happened for so long that the conversation can be let go.
    pub fn has_expired(&self, now: Timestamp) -> bool {
        let is_unfinished = self.task.as_ref().is_some_and(Task::has_unverified_work);
        let limit = if is_unfinished { UNFINISHED_LIMIT } else { IDLE_LIMIT };
        self.has_nothing_under_way() && now.duration_since(self.last_active) > limit
    }

    /// Whether no call and no question for Jev is under way.
    pub fn has_nothing_under_way(&self) -> bool {
        self.calls.is_empty() && self.questions.are_answered()
    }

    /// Forgets the sub-agents that have long been idle. If Codex keeps no log, this is also how a sub-agent that gave
    /// up stops counting as at work.
    pub fn forget_idle_subagents(&mut self, now: Timestamp) {
        self.threads.forget_subagents_idle_for(IDLE_LIMIT, now);
    }

    /// Frees the parsed histories, which the next call brings again, and the questions that were asked ahead of it.
    pub fn shrink(&mut self) {
        if !self.calls.is_empty() {
            return;
        }
        for (id, thread) in self.threads.iter_mut() {
            thread.transcript.shrink();
            self.questions.withdraw_guesses(id);
        }
        self.questions.forget_finished();
        self.questions.shrink();
        self.calls.shrink();
        self.holds_parsed_histories = false;
    }
}
