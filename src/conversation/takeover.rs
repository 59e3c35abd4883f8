//! A fresh takeover. A strong model that inherits a weak one's history and broken files does little better than that one.

use super::context::Context;
use super::messages::{Effect, HookStep, SendBack};
use super::state::Conversation;
use super::thread::Place;
use crate::routing::edit::{Edit, Original};
use crate::routing::gates::{Gate, Route};
use crate::routing::state::View;
use crate::terms::{Pair, Source, TakeoverFiles};

/// It stays in Codex's history, so it has to be true whatever follows.
const FILES_WERE_REWOUND: &str = "For this last attempt, the files that this turn changed have been put back as they were \
    before it, so do the whole work again. If this attempt comes to nothing, the failed work is brought back.";

impl Conversation {
    /// The next step for a FAIL that goes back to the agent.
    pub(super) fn send_back(&mut self, failure: SendBack, handover: String, context: &Context<'_>) -> HookStep {
        let is_fresh = context.rules.verification.fresh_takeover && self.next_call_takes_over(context);
        let Some(task) = self.task_mut(failure.task).filter(|_| is_fresh) else { return HookStep::SendBack(failure) };
        task.start_afresh(handover);
        match task.start_to_rewind_to() {
            Some(snapshot) => HookStep::Rewind(snapshot, failure),
            None => HookStep::SendBack(failure),
        }
    }

    /// Not so under a mandate, for one.
    fn next_call_takes_over(&self, context: &Context<'_>) -> bool {
        let Some(place) = self.threads.get(&self.root).and_then(|root| root.last_turn_call.as_ref()) else {
            return false;
        };
        matches!(self.assess(place, View::PLAIN, context).0, Gate::Decided(Route { source: Source::Takeover, .. }))
    }

    pub(super) fn rewound(&mut self, stored_as: Option<String>, mut failure: SendBack, context: &mut Context<'_>) {
        if let Some((checkpoint, task)) = stored_as.zip(self.task_mut(failure.task)) {
            task.note_takeover_files(TakeoverFiles::Rewound, context);
            failure.facts = format!("{FILES_WERE_REWOUND}\n\n{}", failure.facts);
            context.notice(format!(
                "the failed work was set aside for the last attempt; `route-codex diff {checkpoint}` shows it"
            ));
        }
        context.emit(Effect::Hook(HookStep::SendBack(failure)));
    }

    /// The edit for a call of the takeover, with the failed attempts left out if they can be.
    pub(super) fn takeover_edit(&mut self, place: &Place, pair: &Pair, context: &Context<'_>) -> Option<Edit> {
        let usual = self.edit(place, Some(pair), context);
        let fresh = || {
            let handover = self.task.as_ref().filter(|_| place.is_turn())?.handover()?;
            let transcript = &self.threads.get(&self.root)?.transcript;
            let original = Original {
                envelope: &place.envelope,
                host: &place.host,
                transcript,
                unsupported: context.upstream.unsupported,
            };
            original.afresh(usual.clone(), &handover, &context.rules.catalog)
        };
        fresh().or(usual)
    }
}
