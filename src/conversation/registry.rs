//! A run's conversations: which one an event belongs to, and when one is let go.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use jiff::Timestamp;

use super::context::{Context, Numbers};
use super::messages::{Caller, Effect, Event, TaskNumber};
use super::rules::Rules;
use super::state::Conversation;
use crate::codex::launch::arguments::Interface;
use crate::codex::wire::paid_tools::ToolUser;
use crate::codex::wire::request::{Envelope, ThreadSource};
use crate::ledger::records::{CallRecord, Record};
use crate::routing::mandate::{Mandates, Pin};
use crate::routing::settings::{Settings, layered};
use crate::routing::upstream::UpstreamHealth;
use crate::routing::{Budget, Policy};
use crate::terms::{CallKind, Progress, ThreadId, TurnId};

/// So many keep their parsed history. Any other parses it again at its next call, and loses nothing else.
const KEPT_WARM: usize = 32;
/// More than one, since Codex keeps no log of a side conversation or of a thread that was never used.
const RECENT_THREADS: usize = 8;

/// The id of the thread at a conversation's root. The default stands for calls that name no thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ConversationId(ThreadId);

impl ConversationId {
    /// For the conversation that begins before Codex has named its thread. The user's first thread takes it on.
    pub fn at_launch() -> Self {
        Self("launch".into())
    }
}

pub struct Conversations {
    rules: Rules,
    open: HashMap<ConversationId, Conversation>,
    upstream: UpstreamHealth,
    numbers: Numbers,
    /// What a conversation starts with. In the TUI, one user takes these along from thread to thread.
    mandates: Mandates,
    /// The user's, latest first. They outlast their conversations.
    recent_threads: Vec<ThreadId>,
}

impl Conversations {
    pub fn new(rules: Rules, mandates: Mandates) -> Self {
        Self {
            rules,
            open: HashMap::new(),
            upstream: UpstreamHealth::default(),
            numbers: Numbers::default(),
            mandates,
            recent_threads: Vec::new(),
        }
    }

    /// A thread that another spawned joins that one's conversation, and any other is the root of its own.
    pub fn of_call(&self, envelope: &Envelope) -> ConversationId {
        let own = ConversationId(envelope.thread.clone().unwrap_or_default());
        if envelope.source == ThreadSource::User
            && let Some((id, launched)) = self.open.get_key_value(&ConversationId::at_launch())
            && (launched.root == id.0 || launched.root == own.0)
        {
            return id.clone();
        }
        if envelope.kind == CallKind::Turn || self.open.contains_key(&own) {
            return own;
        }
        let is_kin = |conversation: &Conversation| {
            [&envelope.thread, &envelope.parent_thread]
                .into_iter()
                .flatten()
                .any(|id| conversation.threads.contains_key(id))
                || envelope.turn.as_ref().is_some_and(|turn| conversation.task_of_turn(turn).is_some())
        };
        self.find(is_kin).unwrap_or(own)
    }

    /// `None` if no call of this turn came our way.
    pub fn of_turn(&self, turn: &TurnId) -> Option<ConversationId> {
        let seen =
            self.find(|open| open.task_of_turn(turn).is_some()).or_else(|| self.find(|open| open.has_seen_turn(turn)));
        // A call that could not be read, or that names no turn, may have been this one's.
        seen.or_else(|| self.open.contains_key(&ConversationId::default()).then(ConversationId::default))
    }

    pub fn policy_with(&self, project: &[Settings]) -> Policy {
        layered(&self.rules.policy, project)
    }

    /// The conversation's task and its budget, if it has both.
    pub fn budget_of(&self, id: &ConversationId) -> Option<(TaskNumber, Budget)> {
        let budget = Some(&self.open.get(id)?.policy.budget).filter(|budget| budget.is_set())?;
        Some((self.task_of(id)?, budget.clone()))
    }

    pub fn task_of(&self, id: &ConversationId) -> Option<TaskNumber> {
        Some(self.open.get(id)?.task.as_ref()?.id)
    }

    pub fn task_of_turn(&self, turn: &TurnId) -> Option<TaskNumber> {
        self.open.values().find_map(|open| Some(open.task_of_turn(turn)?.id))
    }

    pub fn progress(&self, thread: &ThreadId, is_idle: bool, wish: Option<&Pin>) -> Option<Progress> {
        self.open.values().find_map(|open| open.progress(thread, is_idle, wish))
    }

    pub fn recent_threads(&self) -> &[ThreadId] {
        &self.recent_threads
    }

    fn note_thread(&mut self, thread: &ThreadId) {
        if self.recent_threads.first() != Some(thread) {
            self.recent_threads.retain(|earlier| earlier != thread);
            self.recent_threads.insert(0, thread.clone());
            self.recent_threads.truncate(RECENT_THREADS);
        }
    }

    fn find(&self, wanted: impl Fn(&Conversation) -> bool) -> Option<ConversationId> {
        self.open.iter().find(|(_, conversation)| wanted(conversation)).map(|(id, _)| id.clone())
    }

    pub fn logs_to_watch(&self, id: &ConversationId, task: TaskNumber) -> Option<Vec<ThreadId>> {
        self.open.get(id)?.logs_to_watch(task)
    }

    pub fn ids(&self) -> Vec<ConversationId> {
        self.open.keys().cloned().collect()
    }

    pub fn subagents_at_work(&self, id: &ConversationId) -> Vec<ThreadId> {
        self.open.get(id).into_iter().flat_map(Conversation::subagents_at_work).cloned().collect()
    }

    /// A tool's own request counts toward the task of the thread that used it, or else the newest.
    pub fn record_of_tool(&mut self, user: &ToolUser, call: CallRecord) -> Record {
        let task = self.open.values().flat_map(|open| &open.threads).find_map(|(id, thread)| {
            let (turn, task) = thread.serving.as_ref()?;
            (user.thread_id.as_ref() == Some(id) || user.turn_id.as_ref() == Some(turn)).then_some(*task)
        });
        let task = task.unwrap_or(self.numbers.newest_task());
        Record::Call(self.numbers.calls.next(), CallRecord { task: task.0, ..call })
    }

    pub fn has_seen_a_call(&self) -> bool {
        !self.numbers.calls.is_unused()
    }

    pub fn handle(&mut self, id: &ConversationId, event: Event<'_>, now: Timestamp) -> Vec<Effect> {
        let mut is_on_screen = false;
        if let Event::CallBegan { incoming, .. } = &event {
            is_on_screen = self.rules.interface == Interface::Tui
                && incoming.envelope.kind == CallKind::Turn
                && incoming.caller == Caller::Codex;
            if incoming.caller == Caller::Codex
                && incoming.envelope.source == ThreadSource::User
                && let Some(thread) = &incoming.envelope.thread
            {
                self.note_thread(thread);
            }
            let is_first_prewarm = incoming.envelope.kind == CallKind::Prewarm && !self.has_seen_a_call();
            if is_first_prewarm && self.rules.interface != Interface::AppServer {
                self.mandates.not_chosen(&incoming.envelope.pair);
            }
            if *id == ConversationId::at_launch()
                && incoming.envelope.source == ThreadSource::User
                && let Some((launched, thread)) = self.open.get_mut(id).zip(incoming.envelope.thread.as_ref())
            {
                launched.root.clone_from(thread);
            }
        }
        let can_open =
            matches!(event, Event::RequestForeseen { .. } | Event::CallBegan { .. } | Event::UnreadCallBegan { .. });
        if can_open && !self.open.contains_key(id) {
            self.shrink_the_idlest();
            let policy = self.policy_with(&self.rules.settings_at_launch);
            self.open.insert(id.clone(), Conversation::new(&id.0, self.mandates.clone(), policy, now));
        }
        let Self { rules, open, upstream, numbers, mandates, .. } = self;
        upstream.end_rests_due(now);
        let mut context = Context { rules, now, upstream, numbers, effects: Vec::new() };
        if let Some(conversation) = open.get_mut(id) {
            if is_on_screen {
                conversation.mandates.clone_from(mandates);
            }
            conversation.handle(event, &mut context);
            if is_on_screen {
                mandates.clone_from(&conversation.mandates);
            }
        }
        context.effects
    }

    /// Lets go of whatever has long been idle.
    pub fn sweep(&mut self, now: Timestamp) -> Vec<Effect> {
        let Self { rules, open, upstream, numbers, .. } = self;
        let mut context = Context { rules, now, upstream, numbers, effects: Vec::new() };
        for (_, spent) in open.extract_if(|_, conversation| conversation.is_spent(now)) {
            let_go(spent, &mut context);
        }
        open.values_mut().for_each(|conversation| conversation.forget_spent_threads(now));
        context.effects
    }

    /// For a thread that Codex has unloaded. With anything still under way, it is left to the sweep.
    pub fn end(&mut self, thread: &ThreadId, now: Timestamp) -> Vec<Effect> {
        let Self { rules, open, upstream, numbers, .. } = self;
        let mut context = Context { rules, now, upstream, numbers, effects: Vec::new() };
        if let Entry::Occupied(ended) = open.entry(ConversationId(thread.clone()))
            && ended.get().is_at_rest()
        {
            let_go(ended.remove(), &mut context);
        }
        context.effects
    }

    /// Records what has waited for a task, which now will not come.
    pub fn wind_down(&mut self, now: Timestamp) -> Vec<Effect> {
        let Self { rules, open, upstream, numbers, .. } = self;
        let mut context = Context { rules, now, upstream, numbers, effects: Vec::new() };
        for conversation in open.values_mut() {
            // Jev was asked at launch, and then Codex refused to start. A report is made of tasks.
            if !context.numbers.questions.is_unused() {
                conversation.ensure_a_task(&mut context);
            }
            conversation.record_early_calls(None, &mut context);
        }
        context.effects
    }

    /// What was learnt under another sign-in or key may no longer hold, and a new privacy rule covers the past too.
    pub fn reconfigure(&mut self, rules: Rules) {
        self.rules = Rules { default_model: self.rules.default_model.clone(), ..rules };
        self.upstream = self.upstream.for_another_account();
        self.open.values_mut().for_each(|conversation| conversation.privacy.note_resumed());
    }

    fn shrink_the_idlest(&mut self) {
        let mut warm: Vec<&mut Conversation> = self.open.values_mut().filter(|open| open.is_warm).collect();
        warm.sort_by_key(|conversation| std::cmp::Reverse(conversation.last_active));
        warm.into_iter().skip(KEPT_WARM).for_each(Conversation::shrink);
    }
}

fn let_go(mut conversation: Conversation, context: &mut Context<'_>) {
    conversation.record_early_calls(None, context);
    conversation.abandon_turn(context);
    conversation.end(context);
}
