//! What follows when the upstream turns down a request that we edited.

use super::context::Context;
use super::messages::CallId;
use super::state::Conversation;
use super::thread::{Place, Sent, Suspect};
use crate::codex::events::UpstreamError;
use crate::routing::gates::Route;
use crate::terms::{Reason, Source};

impl Conversation {
    /// After a rejection, sends the call as Codex made it, if that is another request.
    pub(super) fn fall_back(&mut self, id: CallId, failed: Sent, error: &UpstreamError, context: &mut Context<'_>) {
        if !error.is_rejection() || context.rules.always_off {
            return;
        }
        context.upstream.unsupported.foreign_reasoning |= error.is_about_reasoning();
        let as_made = self.edit(&failed.place, None, context);
        if as_made == failed.edit {
            return;
        }
        let suspect = match failed.edit {
            _ if error.is_about_reasoning() => {
                context.notice("the upstream refuses one model's reasoning on another, so each now gets only its own");
                failed.suspect
            }
            // The usage that the resend reports will keep the pair from calls of this size.
            _ if error.is_about_size() => None,
            Some(edit) if edit.updates.is_empty() => Some(Suspect::Pair(edit.pair)),
            Some(_) => Some(Suspect::EffortUpdates),
            None => None,
        };
        let again = Sent {
            number: context.numbers.calls.next(),
            route: Route::new(&failed.place.host, Source::Fallback, Reason::Rejected),
            place: Place { arrived: context.now, ..failed.place },
            edit: as_made,
            tool_calls: 0,
            suspect,
        };
        self.send(id, again, Vec::new(), Vec::new(), context);
    }
}

impl Sent {
    /// The original has succeeded, so the fault lay in our edit.
    pub fn convict_suspect(self, context: &mut Context<'_>) {
        match self.suspect {
            Some(Suspect::Pair(pair)) => {
                context.notice(format!(
                    "the upstream refused {pair}, so it is out for this run; if that lasts, take it from routing.pairs"
                ));
                context.upstream.refused.insert(pair);
            }
            Some(Suspect::EffortUpdates) => {
                context.notice("the upstream refused configuration_update, so each effort now has a cache of its own");
                context.upstream.unsupported.effort_updates = true;
            }
            None => {}
        }
    }
}
