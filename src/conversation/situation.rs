//! Gathering what the gates look at. Nothing here changes anything, so it also serves for asking ahead.

use std::sync::Arc;

use indexmap::IndexMap;

use super::context::Context;
use super::messages::Caller;
use super::state::Conversation;
use super::task::Task;
use super::thread::{CallContext, Offer, Origin, Thread};
use crate::codex::wire::request::ThreadSource;
use crate::jev::question;
use crate::routing::TakeoverPair;
use crate::routing::gates::{Gate, Situation};
use crate::routing::menu::Menu;
use crate::routing::pairs::Admission;
use crate::routing::state::View;
use crate::terms::protocol::State;
use crate::terms::{CallKind, Pair, Reason, Takeover};

impl Conversation {
    pub(super) fn assess(&self, place: &CallContext, view: View, context: &Context<'_>) -> (Gate<Arc<State>>, Offer) {
        let unfollowed = Thread::default();
        let thread = place.thread.as_ref().and_then(|id| self.threads.get(id)).unwrap_or(&unfollowed);
        self.gate(place, thread, context, |branches| {
            let disclosure = self.task.as_ref().and(self.privacy.disclosure()).ok_or(Reason::PrivacyRefusal)?;
            self.questions.state_for(place, &thread.transcript, branches, view, disclosure)
        })
    }

    pub(super) fn gate<State>(
        &self,
        place: &CallContext,
        thread: &Thread,
        context: &Context<'_>,
        state: impl FnOnce(IndexMap<String, String>) -> Result<State, Reason>,
    ) -> (Gate<State>, Offer) {
        let rules = context.rules;
        let task = self.task.as_ref();
        let escalation = task.map(Task::escalation).unwrap_or_default();
        let needs = thread.transcript.needs();
        let admission =
            Admission { catalog: &rules.catalog, host: &place.host, needs: &needs, upstream: context.upstream };
        let menu = match self.limit_reached(context) {
            Some(_) => admission.menu_past_budget(&self.policy, &rules.prices),
            None => admission.menu(&self.policy, &rules.prices),
        };
        let options = if self.policy.uses_jev {
            menu.options(thread.current.as_ref(), place.is_turn() && escalation.frontier_is_open())
        } else {
            vec![menu.baseline.clone()]
        };

        let mandate = if thread.origin == Some(Origin::Named) {
            Some(place.host.clone())
        } else {
            let forced = match place.envelope.kind {
                CallKind::Subagent => rules.forced_route.last(),
                _ => rules.forced_route.iter().cycle().nth(task.map_or(0, Task::completed_calls)),
            };
            forced.cloned().or_else(|| self.mandates.demanded(&place.host))
        };
        let takeover = escalation.takeover().map(|why| {
            if let TakeoverPair::Named(_) = self.policy.takeover {
                return menu.root.clone();
            }
            let taking_over = match (why, &menu.frontier) {
                (Takeover::FrontierAvoided, Some(frontier)) => frontier,
                _ => &menu.root,
            };
            admission.no_weaker_than(escalation.failed_on(), taking_over, &rules.prices)
        });
        let root = self.threads.get(&self.root);
        let situation = Situation {
            off: place.off,
            from_judge: place.caller != Caller::Codex,
            kind: place.envelope.kind,
            housekeeping_pair: self.housekeeping_pair(place, thread, &menu, context),
            follows_subagent: self.policy.subagents && thread.origin.is_some(),
            plan_mode: root.is_some_and(|root| root.transcript.in_plan_mode()),
            mandate: mandate.map(|pair| admission.admit(&pair).unwrap_or_else(|_| place.host.clone())),
            unaskable: match rules.jev {
                None if self.policy.uses_jev => Some(Reason::NoKey),
                _ if rules.cannot_check_work => Some(Reason::HooksOff),
                _ => context.upstream.jev_key_fault,
            },
            uses_jev: self.policy.uses_jev,
            shadow: rules.shadow.or((self.policy.require_proof && rules.is_unproven).then_some(Reason::Unproven)),
            takeover,
            jev_is_down: task.is_some_and(Task::jev_is_down),
            host: &place.host,
            menu: &menu,
            options: &options,
        };
        let gate = situation.gate(|| state(question::branches(&options, &menu.weakest_first, menu.planner.as_ref())));
        (gate, Offer { menu, options })
    }

    fn housekeeping_pair(
        &self,
        place: &CallContext,
        thread: &Thread,
        menu: &Menu,
        context: &Context<'_>,
    ) -> Option<Pair> {
        match place.envelope.kind {
            // A summary cannot be left out as reasoning can, so on such an upstream it has to be the host's own.
            CallKind::Compaction if context.upstream.unsupported.foreign_reasoning => None,
            CallKind::Compaction => {
                let host_is_cold = thread.current.as_ref().is_some_and(|current| *current != place.host);
                host_is_cold.then(|| menu.compaction.clone())
            }
            CallKind::Prewarm if place.envelope.source == ThreadSource::User && place.caller == Caller::Codex => {
                self.likely_first_pair(place, context)
            }
            _ => None,
        }
    }
}
