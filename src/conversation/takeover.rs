//! A fresh takeover. A strong model that inherits a weak one's history does little better than that one.

use super::context::Context;
use super::messages::{Handover, HookStep, SendBack};
use super::state::Conversation;
use super::thread::CallContext;
use crate::routing::edit::{Edit, Original};
use crate::routing::gates::{Gate, Route};
use crate::routing::state::View;
use crate::terms::{Pair, Source};

impl Conversation {
    /// The next step for a FAIL that goes back to the agent.
    pub(super) fn send_back(&mut self, mut failure: SendBack, handover: Handover, context: &Context<'_>) -> HookStep {
        if failure.takeover.is_some() {
            failure.facts = format!("{}\n\n{}", handover.whose_changes, failure.facts);
        }
        let is_fresh = context.rules.verification.fresh_takeover && self.next_call_takes_over(context);
        if is_fresh && let Some(task) = self.task_mut(failure.task) {
            task.start_afresh(handover.failed_work);
        }
        HookStep::SendBack(failure)
    }

    /// Whether the next call goes to Root. It does not if the user chose the model, which then makes every attempt.
    fn next_call_takes_over(&self, context: &Context<'_>) -> bool {
        let Some(place) = self.threads.get(&self.root).and_then(|root| root.last_turn_call.as_ref()) else {
            return false;
        };
        matches!(self.assess(place, View::PLAIN, context).0, Gate::Decided(Route { source: Source::Takeover, .. }))
    }

    /// The edit for a call of the takeover, with the failed attempts left out if they can be.
    pub(super) fn takeover_edit(&mut self, place: &CallContext, pair: &Pair, context: &Context<'_>) -> Option<Edit> {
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
