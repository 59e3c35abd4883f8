//! The threads of one conversation: the user's own, and the sub-agents that it has spawned.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::calls::{CallContext, Calls, SentCall, Suspect};
use super::numbers::TaskNumber;
use crate::codex::wire::paid_tools::PaidToolCaller;
use crate::codex::wire::request::{Envelope, ThreadSource};
use crate::ledger::records::CallRecord;
use crate::routing::edit::RequestEditor;
use crate::routing::gates::Route;
use crate::routing::transcript::Transcript;
use crate::terms::protocol::RoundStatus;
use crate::terms::{CallKind, CallStatus, Pair, Step, ThreadId, TurnId};

/// The path by which Codex's agents name the user's own thread. A sub-agent's path is its parent's, and then its name.
const ROOT_PATH: &str = "/root";

/// The user's thread, which is the root, and all the threads that descend from it.
pub struct Threads {
    root: ThreadId,
    by_id: HashMap<ThreadId, Thread>,
}

/// One history in Codex, and what we have learnt from its calls.
#[derive(Default)]
pub struct Thread {
    pub transcript: Transcript,
    /// What earlier edits of this thread's calls have put into the upstream's caches.
    pub editor: RequestEditor,
    /// The pair that served the latest call that the upstream took on, and whose cache is therefore warm.
    pub current: Option<Pair>,
    /// The pair that Codex asked for in the thread's latest call.
    pub host: Option<Pair>,
    /// The assistant's latest message since the user last spoke.
    pub last_answer: Option<Arc<str>>,
    pub activity: ThreadActivity,
    /// The agent's latest call in the user's thread, which stands in for the next when we need to foresee that one.
    pub last_turn_call: Option<Box<CallContext>>,
    /// How a sub-agent came by its model. It is `None` for the root, and for a sub-agent whose spawning we did not see.
    pub model_origin: Option<ModelOrigin>,
    pub opening: ThreadOpening,
    /// What other agents call a sub-agent, such as `/root/scout`.
    agent_path: Option<String>,
    /// Whether another agent has interrupted this one, and it has begun no call since. A call that was open at the
    /// time may still complete, and does not wake it.
    is_interrupted: bool,
    /// The turn that the thread's latest call served, and the task that the call counted toward.
    serving: Option<(TurnId, TaskNumber)>,
    last_active: Timestamp,
}

/// How far Codex has come in opening a thread.
///
/// At the first turn this tells on which pair a resumed thread was restored, so that the pair is not taken for one that
/// the user has just picked.
#[derive(Default)]
pub enum ThreadOpening {
    /// No call of the thread has been seen.
    #[default]
    Unseen,
    /// Codex has prewarmed the thread, on this pair.
    Prewarmed(Pair),
    /// The thread's first turn has begun.
    InUse,
}

/// How a sub-agent came by its model.
#[derive(Clone, Copy, PartialEq)]
pub enum ModelOrigin {
    /// The sub-agent simply has its parent's model, and so may be routed.
    Inherited,
    /// The parent or Codex's config named a model for the sub-agent, which counts as a mandate.
    Named,
}

/// What a thread is doing, as far as its calls show.
#[derive(Default)]
pub enum ThreadActivity {
    #[default]
    Idle,
    /// A call has been decided, and has not completed. Codex may be between two tries of it.
    Calling(UnfinishedCall),
    /// This call asked for tools, and the next will bring their results.
    RunningTools(Box<CallContext>),
}

/// The decision on a call that has not completed, which Codex's retry of that call takes up.
pub struct UnfinishedCall {
    pub route: Route,
    pub step: Step,
    /// How many times Codex has seen the call fail or stall.
    pub failures: u8,
    /// How many times the call was refused for its login, which Codex answers by refreshing that.
    pub sign_in_failures: u8,
    /// What to blame for those failures, if the host then succeeds.
    pub suspect: Option<Suspect>,
}

impl Threads {
    pub fn new(root: ThreadId) -> Self {
        Self { root, by_id: HashMap::new() }
    }

    pub fn root_id(&self) -> &ThreadId {
        &self.root
    }

    /// Names the root of a conversation that began at launch, before Codex had given the thread an id.
    pub fn set_root_id(&mut self, id: ThreadId) {
        self.root = id;
    }

    pub fn is_root(&self, id: Option<&ThreadId>) -> bool {
        id == Some(&self.root)
    }

    /// The user's thread, once it has made a call.
    pub fn root(&self) -> Option<&Thread> {
        self.by_id.get(&self.root)
    }

    pub fn root_mut(&mut self) -> Option<&mut Thread> {
        self.by_id.get_mut(&self.root)
    }

    /// The user's thread, which is created empty if it has made no call.
    pub fn root_or_new(&mut self) -> &mut Thread {
        self.by_id.entry(self.root.clone()).or_default()
    }

    pub fn get(&self, id: &ThreadId) -> Option<&Thread> {
        self.by_id.get(id)
    }

    pub fn get_mut(&mut self, id: &ThreadId) -> Option<&mut Thread> {
        self.by_id.get_mut(id)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&ThreadId, &mut Thread)> {
        self.by_id.iter_mut()
    }

    /// The thread whose transcript follows this call.
    pub fn of(&self, call: &CallContext) -> Option<&Thread> {
        self.get(call.thread.as_ref()?)
    }

    pub fn of_mut(&mut self, call: &CallContext) -> Option<&mut Thread> {
        self.get_mut(call.thread.as_ref()?)
    }

    /// The decision that stands for a call's thread, while that thread's latest call has not completed.
    pub fn unfinished_call(&mut self, call: &CallContext) -> Option<&mut UnfinishedCall> {
        match &mut self.of_mut(call)?.activity {
            ThreadActivity::Calling(unfinished) => Some(unfinished),
            _ => None,
        }
    }

    /// Notes that a request has come, and gives the thread that it names, which may be a new one.
    pub fn note_request(&mut self, envelope: &Envelope, now: Timestamp) -> Option<&mut Thread> {
        let thread = self.by_id.entry(envelope.thread.clone()?).or_default();
        thread.last_active = now;
        if envelope.kind == CallKind::Prewarm && matches!(thread.opening, ThreadOpening::Unseen) {
            thread.opening = ThreadOpening::Prewarmed(envelope.pair.clone());
        }
        Some(thread)
    }

    /// Notes which task a call counts toward, for later requests that name only its thread or its turn.
    pub fn note_task_served(&mut self, call: &CallContext) {
        if let Envelope { thread: Some(id), turn: Some(turn), .. } = &call.envelope
            && let Some(thread) = self.get_mut(id)
        {
            thread.serving = Some((turn.clone(), call.task));
        }
    }

    /// The task that this thread's last call counted toward, if that call was of the same turn as this request.
    pub fn task_served(&self, envelope: &Envelope) -> Option<TaskNumber> {
        let (turn, task) = self.get(envelope.thread.as_ref()?)?.serving.as_ref()?;
        (envelope.turn.as_ref() == Some(turn)).then_some(*task)
    }

    /// The task of the thread that used a tool, if that thread is one of these.
    pub fn task_of_tool_user(&self, user: &PaidToolCaller) -> Option<TaskNumber> {
        self.by_id.iter().find_map(|(id, thread)| {
            let (turn, task) = thread.serving.as_ref()?;
            (user.thread_id.as_ref() == Some(id) || user.turn_id.as_ref() == Some(turn)).then_some(*task)
        })
    }

    /// Whether the latest call of any of these threads was of this turn.
    pub fn has_seen_turn(&self, turn: &TurnId) -> bool {
        self.by_id.values().filter_map(|thread| thread.serving.as_ref()).any(|(served, _)| served == turn)
    }

    /// Takes in a sub-agent's call: its name among the agents, how it came by its model, and what it works on.
    ///
    /// What the parent asked of the sub-agent is encrypted. So if it `serves_current_task`, the user's own request
    /// stands for that.
    pub fn note_subagent_call(&mut self, call: &CallContext, serves_current_task: bool) {
        let request = match self.root() {
            Some(Thread { transcript, .. }) if serves_current_task => {
                Some((transcript.request().to_vec(), transcript.exchange().clone()))
            }
            _ => None,
        };
        let is_new = self.of(call).is_some_and(|thread| thread.model_origin.is_none());
        let inheritance = if is_new { self.inheritance_of(call) } else { None };
        let agent_path = match (&call.envelope.parent_thread, &call.envelope.source) {
            (Some(parent), ThreadSource::Spawned(name)) => self.agent_path(parent, name),
            _ => None,
        };
        let Some(thread) = self.of_mut(call) else { return };
        thread.agent_path = agent_path;
        thread.is_interrupted = false;
        thread.host = Some(call.host.clone());
        if let Some((model_origin, editor)) = inheritance {
            thread.model_origin = Some(model_origin);
            thread.editor = editor;
        }
        if let Some((request, exchange)) = request {
            thread.transcript.work_for_parent(request, exchange);
        }
    }

    /// Notes that one agent has interrupted another, which it names by id or by path.
    ///
    /// If Codex keeps no log, this is the only sign that the sub-agent has stopped. Should it go on all the same, its
    /// next call says so.
    pub fn interrupt_subagent(&mut self, caller: &ThreadId, target: &str) {
        let target_path = self.agent_path(caller, target);
        for (id, thread) in &mut self.by_id {
            let is_target = id.as_str() == target || (target_path.is_some() && thread.agent_path == target_path);
            if is_target && *id != self.root {
                thread.activity = ThreadActivity::Idle;
                thread.is_interrupted = true;
            }
        }
    }

    /// The sub-agents that may still write: each is in a tool, in a call, between the tries of one, or waiting for Jev.
    pub fn subagents_at_work(&self, calls: &Calls) -> Vec<ThreadId> {
        let is_at_work = |id: &ThreadId, thread: &Thread| {
            let is_busy = !matches!(thread.activity, ThreadActivity::Idle) || calls.awaits_jev(id);
            is_busy && !thread.is_interrupted
        };
        self.subagents().filter(|(id, thread)| is_at_work(id, thread)).map(|(id, _)| id.clone()).collect()
    }

    /// The sub-agents that have made a call since a time.
    pub fn subagents_since(&self, time: Timestamp) -> Vec<ThreadId> {
        let active = self.subagents().filter(|(_, thread)| thread.host.is_some() && thread.last_active >= time);
        active.map(|(id, _)| id.clone()).collect()
    }

    pub fn is_a_subagent_in_a_tool(&self) -> bool {
        self.subagents().any(|(_, thread)| matches!(thread.activity, ThreadActivity::RunningTools(_)))
    }

    pub fn forget_subagents_idle_for(&mut self, limit: SignedDuration, now: Timestamp) {
        self.by_id.retain(|id, thread| *id == self.root || now.duration_since(thread.last_active) <= limit);
    }

    fn subagents(&self) -> impl Iterator<Item = (&ThreadId, &Thread)> {
        self.by_id.iter().filter(|(id, _)| **id != self.root)
    }

    /// What a new sub-agent has from its parent: how it came by its model, and the editor, with which a forked history
    /// goes on in the parent's caches.
    ///
    /// A sub-agent's request does not show whether its model was named, so the parent's spawning call has to tell.
    fn inheritance_of(&self, call: &CallContext) -> Option<(ModelOrigin, RequestEditor)> {
        let ThreadSource::Spawned(name) = &call.envelope.source else { return None };
        let parent = self.get(call.envelope.parent_thread.as_ref()?)?;
        let spawn = parent.transcript.spawn_of(name)?;
        // Codex's config can give a sub-agent another model too.
        let has_parents_model = parent.host.as_ref().is_some_and(|host| host.model == call.host.model);
        let is_inherited = !spawn.is_specific && has_parents_model && parent.model_origin != Some(ModelOrigin::Named);
        let origin = if is_inherited { ModelOrigin::Inherited } else { ModelOrigin::Named };
        Some((origin, parent.editor.clone()))
    }

    /// The path of the agent that `speaker` means by this name, which may be relative to its own.
    fn agent_path(&self, speaker: &ThreadId, name: &str) -> Option<String> {
        if name.starts_with('/') {
            return Some(name.to_owned());
        }
        let own = if *speaker == self.root { ROOT_PATH } else { self.get(speaker)?.agent_path.as_ref()? };
        Some(format!("{own}/{name}"))
    }
}

impl Thread {
    /// Takes in what the user has newly said in a call of this thread, and tells what kind of step the call is.
    pub fn update_request(&mut self, call: &CallContext) -> Step {
        let step = self.transcript.update_request(&call.envelope.turn.clone().unwrap_or_default());
        self.host = Some(call.host.clone());
        if step == Step::UserTurn {
            self.activity = ThreadActivity::Idle;
            self.last_answer = None;
        }
        step
    }

    /// Notes the route of a call that is about to be sent. If the call is a retry, its earlier failures still count.
    pub fn note_decision(&mut self, call: &CallContext, route: &Route) {
        let route = route.clone();
        match &mut self.activity {
            ThreadActivity::Calling(unfinished) => unfinished.route = route,
            _ => {
                let first = UnfinishedCall { route, step: call.step, failures: 0, sign_in_failures: 0, suspect: None };
                self.activity = ThreadActivity::Calling(first);
            }
        }
        self.last_turn_call = call.is_by_main_agent().then(|| call.clone().into());
    }

    /// Takes in how one sending of a call ended.
    pub fn note_ending(&mut self, SentCall { call, edit, .. }: &SentCall, record: &CallRecord) {
        // A cancelled call counts as a failure, since Codex may have given up on a stalled stream. If the user
        // interrupted it instead, their next words reset the count.
        if let (CallStatus::Cancelled, ThreadActivity::Calling(unfinished)) = (record.status, &mut self.activity) {
            unfinished.failures = unfinished.failures.saturating_add(1);
        }
        // Forgetting the warm pair makes Codex's next try at a failed compaction run on the host.
        if call.envelope.kind == CallKind::Compaction && record.status != CallStatus::Completed {
            self.current = None;
        }
        let status = match record.status {
            CallStatus::Refused => return,
            CallStatus::Completed => RoundStatus::Completed,
            CallStatus::Cancelled => RoundStatus::Interrupted,
            CallStatus::Failed => RoundStatus::Failed,
        };
        // A fresh takeover was not sent the whole history, so its count of tokens does not measure that.
        let was_fresh = edit.as_ref().is_some_and(|edit| edit.handover.is_some());
        self.transcript.note_call_ended(status, if was_fresh { None } else { record.usage.total() });
        if !call.is_by_any_agent() {
            return;
        }
        self.current = record.pair();
        if status == RoundStatus::Completed {
            let runs_tools = record.tool_calls > 0;
            self.activity =
                if runs_tools { ThreadActivity::RunningTools(call.clone().into()) } else { ThreadActivity::Idle };
        }
    }
}
