//! A run's conversations: which one an event belongs to, and when one is let go.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use jiff::Timestamp;

use super::choices::UserChoices;
use super::context::{Context, RunRules};
use super::messages::{Caller, Effect, Event, IncomingCall};
use super::numbers::{Numbers, TaskNumber};
use super::state::Conversation;
use crate::codex::launch::arguments::Interface;
use crate::codex::wire::paid_tools::PaidToolCaller;
use crate::codex::wire::request::{Envelope, ThreadSource};
use crate::ledger::records::{CallRecord, RecordUpdate};
use crate::routing::mandate::{MandateEvidence, Pin};
use crate::routing::policy::{Settings, layered};
use crate::routing::upstream::UpstreamHealth;
use crate::routing::{Budget, Policy};
use crate::terms::{CallKind, Progress, ThreadId, TurnId};

/// How many conversations keep their parsed history. Any other parses it again at its next call, and loses nothing
/// else.
const KEPT_PARSED: usize = 32;
/// How many of the user's latest threads are remembered, to offer one for resuming. It takes more than one, since Codex
/// keeps no log of a side conversation or of a thread that was never used.
const RECENT_THREADS: usize = 8;

/// The key of a conversation, which is the id of the user's thread in it. The default stands for calls that name no
/// thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ConversationId(ThreadId);

impl ConversationId {
    /// The key of the conversation that begins before Codex has named its thread. The user's first thread takes that
    /// conversation on.
    pub fn at_launch() -> Self {
        Self("launch".into())
    }
}

/// All the conversations of a run, and what they share. This is the only way into this room: the session finds the
/// conversation that an event belongs to, and passes both to [`Conversations::handle`].
pub struct Conversations {
    rules: RunRules,
    open: HashMap<ConversationId, Conversation>,
    upstream: UpstreamHealth,
    numbers: Numbers,
    /// The mandates that a new conversation starts with. In the TUI, the user takes them along from thread to thread.
    mandates: MandateEvidence,
    /// The user's threads, latest first. They are remembered after their conversations have been let go.
    recent_threads: Vec<ThreadId>,
}

impl Conversations {
    pub fn new(rules: RunRules, mandates: MandateEvidence) -> Self {
        Self {
            rules,
            open: HashMap::new(),
            upstream: UpstreamHealth::default(),
            numbers: Numbers::default(),
            mandates,
            recent_threads: Vec::new(),
        }
    }

    /// The conversation that a call belongs to. A thread that another spawned joins that one's conversation, and any
    /// other thread is the root of its own.
    pub fn of_call(&self, envelope: &Envelope) -> ConversationId {
        let own = ConversationId(envelope.thread.clone().unwrap_or_default());
        // The conversation that began at launch keeps its key. The user's first thread claims it, and becomes its root.
        if envelope.source == ThreadSource::User
            && let Some((id, launched)) = self.open.get_key_value(&ConversationId::at_launch())
        {
            let root = launched.threads.root_id();
            let is_unclaimed = *root == id.0;
            if is_unclaimed || *root == own.0 {
                return id.clone();
            }
        }
        if envelope.kind == CallKind::Turn || self.open.contains_key(&own) {
            return own;
        }
        let is_kin = |conversation: &Conversation| {
            let has_thread =
                |id: &Option<ThreadId>| id.as_ref().is_some_and(|id| conversation.threads.get(id).is_some());
            let has_turn = envelope.turn.as_ref().is_some_and(|turn| conversation.task_of_turn(turn).is_some());
            has_thread(&envelope.thread) || has_thread(&envelope.parent_thread) || has_turn
        };
        self.find(is_kin).unwrap_or(own)
    }

    /// The conversation that a turn belongs to, or `None` if no call of that turn came through the proxy.
    pub fn of_turn(&self, turn: &TurnId) -> Option<ConversationId> {
        let seen = self
            .find(|open| open.task_of_turn(turn).is_some())
            .or_else(|| self.find(|open| open.threads.has_seen_turn(turn)));
        // A call that could not be read, or that names no turn, may have been this one's.
        seen.or_else(|| self.open.contains_key(&ConversationId::default()).then(ConversationId::default))
    }

    /// The user's policy, with a project's settings laid over it.
    pub fn policy_with(&self, project: &[Settings]) -> Policy {
        layered(&self.rules.policy, project)
    }

    /// The conversation's task and its budget, if it has both.
    pub fn budget_of(&self, id: &ConversationId) -> Option<(TaskNumber, Budget)> {
        let budget = &self.open.get(id)?.choices.policy().budget;
        if !budget.is_set() {
            return None;
        }
        Some((self.task_of(id)?, budget.clone()))
    }

    pub fn task_of(&self, id: &ConversationId) -> Option<TaskNumber> {
        Some(self.open.get(id)?.task.as_ref()?.number)
    }

    pub fn task_of_turn(&self, turn: &TurnId) -> Option<TaskNumber> {
        self.open.values().find_map(|open| Some(open.task_of_turn(turn)?.number))
    }

    /// Where a thread stands, for the TUI's footer. See [`Conversation::progress`].
    pub fn progress(&self, thread: &ThreadId, is_idle: bool, pending_pin: Option<&Pin>) -> Option<Progress> {
        self.open.values().find_map(|open| open.progress(thread, is_idle, pending_pin))
    }

    pub fn recent_threads(&self) -> &[ThreadId] {
        &self.recent_threads
    }

    /// The threads whose logs can tell that this task has ended, or `None` once its checkpoint is closed.
    pub fn logs_to_watch(&self, id: &ConversationId, task: TaskNumber) -> Option<Vec<ThreadId>> {
        self.open.get(id)?.logs_to_watch(task)
    }

    pub fn ids(&self) -> Vec<ConversationId> {
        self.open.keys().cloned().collect()
    }

    pub fn subagents_at_work(&self, id: &ConversationId) -> Vec<ThreadId> {
        self.open.get(id).map(Conversation::subagents_at_work).unwrap_or_default()
    }

    /// The record for a request that a tool made itself, such as one for an image. It counts toward the task of the
    /// thread that used the tool, or else toward the newest task.
    pub fn record_of_tool(&mut self, user: &PaidToolCaller, call: CallRecord) -> RecordUpdate {
        let task = self.open.values().find_map(|open| open.threads.task_of_tool_user(user));
        let task = task.unwrap_or(self.numbers.newest_task());
        RecordUpdate::Call(self.numbers.calls.next(), CallRecord { task: task.0, ..call })
    }

    pub fn has_seen_a_call(&self) -> bool {
        !self.numbers.calls.is_unused()
    }

    /// Hands an event to a conversation, and gives the effects that it leads to. A call opens its conversation if
    /// need be, and any other event for one that has been let go is dropped.
    pub fn handle(&mut self, id: &ConversationId, event: Event<'_>, now: Timestamp) -> Vec<Effect> {
        // In the TUI one user moves from thread to thread, so each turn goes by the mandates of the run.
        let mut shares_mandates = false;
        if let Event::CallBegan { incoming, .. } = &event {
            self.note_call(id, incoming);
            let is_turn = incoming.envelope.kind == CallKind::Turn && incoming.caller == Caller::Codex;
            shares_mandates = is_turn && self.rules.interface == Interface::Tui;
        }
        let can_open =
            matches!(event, Event::RequestForeseen { .. } | Event::CallBegan { .. } | Event::UnreadCallBegan { .. });
        if can_open && !self.open.contains_key(id) {
            self.shrink_the_idlest();
            let choices = UserChoices::new(self.mandates.clone(), self.policy_with(&self.rules.settings_at_launch));
            self.open.insert(id.clone(), Conversation::new(id.0.clone(), choices, now));
        }
        let Self { rules, open, upstream, numbers, mandates, .. } = self;
        upstream.end_rests_due(now);
        let mut context = Context { rules, now, upstream, numbers, effects: Vec::new() };
        if let Some(conversation) = open.get_mut(id) {
            if shares_mandates {
                conversation.choices.mandates.clone_from(mandates);
            }
            conversation.handle(event, &mut context);
            if shares_mandates {
                mandates.clone_from(&conversation.choices.mandates);
            }
        }
        context.effects
    }

    /// Lets go of the conversations and sub-agents that have long been idle.
    pub fn sweep(&mut self, now: Timestamp) -> Vec<Effect> {
        self.with_context(now, |open, context| {
            for (_, expired) in open.extract_if(|_, conversation| conversation.has_expired(now)) {
                expired.end(context);
            }
            for conversation in open.values_mut() {
                conversation.forget_idle_subagents(now);
            }
        })
    }

    /// Lets go of the conversation of a thread that Codex has unloaded. If anything is still under way in it, that is
    /// left to a later [`Self::sweep`].
    pub fn end(&mut self, thread: &ThreadId, now: Timestamp) -> Vec<Effect> {
        self.with_context(now, |open, context| {
            if let Entry::Occupied(ended) = open.entry(ConversationId(thread.clone()))
                && ended.get().has_nothing_under_way()
            {
                ended.remove().end(context);
            }
        })
    }

    /// Records whatever has waited for a task that now will not come, because the run is ending.
    pub fn wind_down(&mut self, now: Timestamp) -> Vec<Effect> {
        self.with_context(now, |open, context| {
            for conversation in open.values_mut() {
                // A report is made of tasks, so it needs one if Jev was asked at launch and Codex never made a call.
                if !context.numbers.questions.is_unused() {
                    conversation.ensure_a_task(context);
                }
                conversation.calls.record_early_calls(None, context);
            }
        })
    }

    /// Replaces the rules, as the user has changed a config, a key or the sign-in.
    ///
    /// What was learnt under another account is forgotten. Each conversation's past is inspected again, since a new
    /// privacy rule covers that too.
    pub fn reconfigure(&mut self, rules: RunRules) {
        self.rules = RunRules { default_model: self.rules.default_model.clone(), ..rules };
        self.upstream = self.upstream.for_another_account();
        self.open.values_mut().for_each(|conversation| conversation.privacy.reinspect_past());
    }

    /// Takes in what a call tells of the run as a whole, before its own conversation hears of it.
    fn note_call(&mut self, id: &ConversationId, IncomingCall { envelope, caller, .. }: &IncomingCall<'_>) {
        // The run's first prewarm shows the pair that Codex starts on, which is therefore no pick of the user's.
        let is_first_prewarm = envelope.kind == CallKind::Prewarm && !self.has_seen_a_call();
        if is_first_prewarm && self.rules.interface != Interface::AppServer {
            self.mandates.not_chosen(&envelope.pair);
        }
        let (ThreadSource::User, Some(thread)) = (&envelope.source, &envelope.thread) else { return };
        if *caller == Caller::Codex && self.recent_threads.first() != Some(thread) {
            self.recent_threads.retain(|earlier| earlier != thread);
            self.recent_threads.insert(0, thread.clone());
            self.recent_threads.truncate(RECENT_THREADS);
        }
        if *id == ConversationId::at_launch()
            && let Some(launched) = self.open.get_mut(id)
        {
            launched.threads.set_root_id(thread.clone());
        }
    }

    fn find(&self, wanted: impl Fn(&Conversation) -> bool) -> Option<ConversationId> {
        self.open.iter().find(|(_, conversation)| wanted(conversation)).map(|(id, _)| id.clone())
    }

    /// Does some work on the open conversations, and gives the effects that it led to.
    fn with_context(
        &mut self,
        now: Timestamp,
        work: impl FnOnce(&mut HashMap<ConversationId, Conversation>, &mut Context<'_>),
    ) -> Vec<Effect> {
        let Self { rules, open, upstream, numbers, .. } = self;
        let mut context = Context { rules, now, upstream, numbers, effects: Vec::new() };
        work(open, &mut context);
        context.effects
    }

    /// Frees the parsed histories of all but the [`KEPT_PARSED`] conversations that were active last.
    fn shrink_the_idlest(&mut self) {
        let mut parsed: Vec<&mut Conversation> =
            self.open.values_mut().filter(|open| open.holds_parsed_histories).collect();
        parsed.sort_by_key(|conversation| std::cmp::Reverse(conversation.last_active));
        parsed.into_iter().skip(KEPT_PARSED).for_each(Conversation::shrink);
    }
}
