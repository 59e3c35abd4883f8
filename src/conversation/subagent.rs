//! A sub-agent: whether its model was chosen for it, and the request that it serves.

use super::state::Conversation;
use super::thread::{Origin, Place};
use crate::codex::request::ThreadSource;
use crate::routing::edit::Editor;

impl Conversation {
    pub(super) fn follow_subagent(&mut self, place: &Place) {
        let is_current = self.task.as_ref().is_some_and(|task| task.id == place.task);
        // What its parent asked of it is encrypted, so the user's request has to stand for that.
        let root = self.threads.get(&self.root).filter(|_| is_current).map(|root| &root.transcript);
        let request = root.map(|root| (root.request().to_vec(), root.exchange().clone()));
        let is_new = self.thread_of(place).is_some_and(|thread| thread.origin.is_none());
        let birth = if is_new { self.birth(place) } else { None };
        let Some(thread) = self.thread_of(place) else { return };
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
    fn birth(&self, place: &Place) -> Option<(Origin, Editor)> {
        let ThreadSource::Spawned(name) = &place.envelope.source else { return None };
        let parent = self.threads.get(place.envelope.parent_thread.as_ref()?)?;
        let spawn = parent.transcript.spawn_of(name)?;
        // Codex's config can give a sub-agent another model too.
        let has_its_parents_model = parent.host.as_ref().is_some_and(|host| host.model == place.host.model);
        let is_inherited = !spawn.is_specific && has_its_parents_model && parent.origin != Some(Origin::Named);
        Some((if is_inherited { Origin::Inherited } else { Origin::Named }, parent.editor.clone()))
    }
}
