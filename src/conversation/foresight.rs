//! Asking Jev before a call needs the answer.

use std::sync::Arc;

use serde_json::json;

use super::advice;
use super::context::Context;
use super::messages::Caller;
use super::questions::{Asking, Purpose};
use super::state::Conversation;
use super::thread::{CallContext, Thread, ThreadActivity};
use crate::codex::launch::arguments::Interface;
use crate::codex::wire::items::RawItem;
use crate::codex::wire::request::{Envelope, ThreadSource};
use crate::routing::disclosure::Disclosure;
use crate::routing::gates::Gate;
use crate::routing::state::View;
use crate::terms::protocol::ToolStatus;
use crate::terms::{CallKind, Pair, Reason, Step, ThreadId, Transport, TurnId};

impl Conversation {
    /// While a tool runs, all of the next state is known but its status: ask about the two likeliest.
    pub(super) fn ask_ahead(&mut self, id: &ThreadId, off: bool, context: &mut Context<'_>) {
        self.questions.withdraw_guesses(id);
        self.questions.forget_finished();
        let Some(Thread { activity: ThreadActivity::RunningTools(place), transcript, .. }) = self.threads.get(id)
        else {
            return;
        };
        let Some(likely) = transcript.likely_status() else { return };
        if self.privacy.is_undecided() {
            self.privacy.inspect(&self.root, context);
            return self.privacy.look_ahead_afterwards(id, off);
        }
        let Some(disclosure) = self.privacy.disclosure() else { return };
        let place = CallContext { off, ..CallContext::clone(place) };
        for pending in [likely, ToolStatus::Failed] {
            if let (Gate::Ask(state), _) = self.assess(&place, View { pending, ..View::PLAIN }, context) {
                let purpose =
                    Purpose::Guess { thread: id.to_owned(), forecast: transcript.forecast(pending, disclosure) };
                self.questions.ask(place.task, Asking::Ahead, state, purpose, context);
            }
        }
    }

    /// The request goes through the gates and the screen that its call will.
    pub(super) fn request_foreseen(&mut self, request: &str, host: &Pair, context: &mut Context<'_>) {
        let mut thread = Thread::default();
        thread.transcript.follow(&[RawItem::new(&json!({"role": "user", "content": request}).to_string())]);
        thread.transcript.listen(&TurnId::default());
        let place = first_call(host, context);
        let (gate, _) = self.gate(&place, &thread, context, |branches| {
            may_ask_at_launch(context)?;
            thread.transcript.state(branches, View::PLAIN, Disclosure::UserOnly)
        });
        if let Gate::Ask(state) = gate {
            self.questions.ask(place.task, Asking::Ahead, Arc::new(state), Purpose::Foreseen, context);
        }
    }

    /// What a prewarm should warm. It does not wait for Jev, since the turn would then wait for both.
    pub(super) fn likely_first_pair(&self, prewarm: &CallContext, context: &Context<'_>) -> Option<Pair> {
        if context.rules.interface == Interface::Review || self.privacy.is_private() {
            return None;
        }
        let place = first_call(&prewarm.host, context);
        let (gate, offer) = self.gate(&place, &Thread::default(), context, |_| may_ask_at_launch(context));
        let likely = match gate {
            Gate::Decided(route) | Gate::Shadow(route, ()) => route.pair,
            Gate::Ask(()) => {
                let floor = self.policy.confidence_floor;
                let foreseen =
                    self.questions.foreseen().and_then(|(answer, state)| advice::choice(answer, state, floor).ok());
                let current = self.threads.get(&self.root).and_then(|root| root.current.clone());
                foreseen.or(current).filter(|pair| offer.options.contains(pair)).unwrap_or(offer.menu.opening)
            }
        };
        // Another effort of the host's model runs on the host's socket and cache.
        (likely.model != prewarm.host.model).then_some(likely)
    }
}

fn may_ask_at_launch(context: &Context<'_>) -> Result<(), Reason> {
    if context.rules.starts_in_public { Ok(()) } else { Err(Reason::PrivacyRefusal) }
}

/// A turn's first call, as far as it can be known before it is made.
fn first_call(host: &Pair, context: &Context<'_>) -> CallContext {
    let envelope = Envelope {
        pair: host.clone(),
        service_tier: None,
        kind: CallKind::Turn,
        source: ThreadSource::User,
        thread: None,
        parent_thread: None,
        turn: None,
        precedes_turn: false,
    };
    CallContext {
        envelope,
        caller: Caller::Codex,
        transport: Transport::Http,
        host: host.clone(),
        task: context.numbers.newest_task(),
        step: Step::UserTurn,
        thread: None,
        off: false,
        arrived: context.now,
    }
}
