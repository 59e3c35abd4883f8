//! A sub-agent: whether its model was chosen for it, the request that it serves, and whether it is at work.

use super::context::Context;
use super::state::Conversation;
use super::thread::{CallContext, OpenCall, Origin, ThreadActivity};
use crate::codex::wire::request::ThreadSource;
use crate::routing::edit::Editor;
use crate::terms::ThreadId;

const ROOT_PATH: &str = "/root";

impl Conversation {
    pub(super) fn follow_subagent(&mut self, place: &CallContext, context: &mut Context<'_>) {
        if let Some(task) = &mut self.task {
            task.subagent_called(context);
        }
        let is_current = self.task.as_ref().is_some_and(|task| task.id == place.task);
        // What its parent asked of it is encrypted, so the user's request has to stand for that.
        let root = self.threads.get(&self.root).filter(|_| is_current).map(|root| &root.transcript);
        let request = root.map(|root| (root.request().to_vec(), root.exchange().clone()));
        let is_new = self.thread_of(place).is_some_and(|thread| thread.origin.is_none());
        let birth = if is_new { self.birth(place) } else { None };
        let path = match (&place.envelope.parent_thread, &place.envelope.source) {
            (Some(parent), ThreadSource::Spawned(name)) => self.path_from(parent, name),
            _ => None,
        };
        let Some(thread) = self.thread_of(place) else { return };
        thread.agent_path = path;
        thread.is_interrupted = false;
        thread.host = Some(place.host.clone());
        if let Some((origin, editor)) = birth {
            thread.origin = Some(origin);
            thread.editor = editor;
        }
        if let Some((request, exchange)) = request {
            thread.transcript.serve(request, exchange);
        }
    }

    /// Its own request looks the same whether its model was named or not, so the parent's call has to tell.
    /// With its parent's editor, a forked history goes on in the parent's caches.
    fn birth(&self, place: &CallContext) -> Option<(Origin, Editor)> {
        let ThreadSource::Spawned(name) = &place.envelope.source else { return None };
        let parent = self.threads.get(place.envelope.parent_thread.as_ref()?)?;
        let spawn = parent.transcript.spawn_of(name)?;
        // Codex's config can give a sub-agent another model too.
        let has_its_parents_model = parent.host.as_ref().is_some_and(|host| host.model == place.host.model);
        let is_inherited = !spawn.is_specific && has_its_parents_model && parent.origin != Some(Origin::Named);
        Some((if is_inherited { Origin::Inherited } else { Origin::Named }, parent.editor.clone()))
    }

    /// The path that a thread means by this name.
    fn path_from(&self, thread: &ThreadId, name: &str) -> Option<String> {
        if name.starts_with('/') {
            return Some(name.to_owned());
        }
        let own = if *thread == self.root { ROOT_PATH } else { self.threads.get(thread)?.agent_path.as_ref()? };
        Some(format!("{own}/{name}"))
    }

    /// With no log, this is the only sign. If the sub-agent goes on all the same, its next call says so.
    pub(super) fn interrupt_subagent(&mut self, caller: &ThreadId, target: &str) {
        let path = self.path_from(caller, target);
        for (id, thread) in &mut self.threads {
            if *id != self.root && (id.as_str() == target || (path.is_some() && thread.agent_path == path)) {
                thread.activity = ThreadActivity::Idle;
                thread.is_interrupted = true;
            }
        }
    }

    /// Each is in a tool, in a call, between the tries of one, or waiting for its pair.
    pub(super) fn subagents_at_work(&self) -> impl Iterator<Item = &ThreadId> {
        let awaits_jev = |id: &ThreadId| {
            let mut calls = self.calls.values();
            calls.any(|call| matches!(call, OpenCall::AwaitingJev { place, .. } if place.thread.as_ref() == Some(id)))
        };
        let busy = self
            .threads
            .iter()
            .filter(|(_, thread)| !thread.is_interrupted)
            .filter(move |(id, thread)| !matches!(thread.activity, ThreadActivity::Idle) || awaits_jev(id));
        busy.map(|(id, _)| id).filter(|id| **id != self.root)
    }

    pub(super) fn is_a_subagent_in_a_tool(&self) -> bool {
        self.threads
            .iter()
            .any(|(id, thread)| *id != self.root && matches!(thread.activity, ThreadActivity::RunningTools(_)))
    }
}
