//! Gathering the facts about a call, and putting them to the gates.
//!
//! Nothing here changes any state. So the same code serves for a real call, for asking Jev ahead of one, and for
//! foreseeing where a call would go.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::json;

use super::advice;
use super::calls::{CallContext, Offer};
use super::choices::UserChoices;
use super::context::Context;
use super::messages::Caller;
use super::privacy::Privacy;
use super::questions::Questions;
use super::task::Task;
use super::threads::{ModelOrigin, Thread, Threads};
use crate::codex::launch::arguments::Interface;
use crate::codex::wire::items::RawItem;
use crate::codex::wire::request::{Envelope, ThreadSource};
use crate::jev::question;
use crate::routing::TakeoverPair;
use crate::routing::disclosure::Disclosure;
use crate::routing::gates::{GateOutcome, Route, Situation};
use crate::routing::menu::Menu;
use crate::routing::pairs::{Admission, CallNeeds};
use crate::routing::state::StateOptions;
use crate::terms::protocol::State;
use crate::terms::{CallKind, Pair, PairSource, Reason, Step, TakeoverReason, Transport, TurnId};

/// A read-only view of a conversation, which works out what the gates say of a call.
pub struct Assessor<'a> {
    pub threads: &'a Threads,
    pub task: Option<&'a Task>,
    pub questions: &'a Questions,
    pub privacy: &'a Privacy,
    pub choices: &'a UserChoices,
}

impl Assessor<'_> {
    /// What the gates say of a call, and the pairs that could take it. If Jev is to be asked, the gate holds the state
    /// to show it, built as `options` says.
    pub fn assess(
        &self,
        call: &CallContext,
        options: StateOptions,
        context: &Context<'_>,
    ) -> (GateOutcome<Arc<State>>, Offer) {
        let unfollowed = Thread::default();
        let thread = self.threads.of(call).unwrap_or(&unfollowed);
        let offer = self.offer(call, thread, context);
        let situation = Situation {
            housekeeping_pair: self.housekeeping_pair(call, thread, &offer.menu, context),
            ..self.situation(call, thread, &offer, context)
        };
        let gate = situation.gate(|| match (self.task, self.privacy.disclosure()) {
            (Some(_), Some(disclosure)) => {
                self.questions.state_for(call, &thread.transcript, branches(&offer), options, disclosure)
            }
            _ => Err(Reason::PrivacyRefusal),
        });
        (gate, offer)
    }

    /// The state to show Jev for the prompt on the command line, if the call that brings it will have a question.
    /// The prompt goes through the same gates and the same screen for secrets as that call will.
    pub fn foresee(&self, request: &str, host: &Pair, context: &Context<'_>) -> Option<State> {
        let mut thread = Thread::default();
        thread.transcript.take_input(&[RawItem::new(&json!({"role": "user", "content": request}).to_string())]);
        thread.transcript.update_request(&TurnId::default());
        let call = first_call(host, context);
        let offer = self.offer(&call, &thread, context);
        let gate = self.situation(&call, &thread, &offer, context).gate(|| {
            may_ask_at_launch(context)?;
            thread.transcript.state(branches(&offer), StateOptions::PLAIN, Disclosure::UserOnly)
        });
        match gate {
            GateOutcome::Ask(state) => Some(state),
            GateOutcome::Decided(_) | GateOutcome::Shadow(..) => None,
        }
    }

    /// Whether the agent's next call begins the last attempt, on the takeover's pair. It does not if the user chose
    /// the model, which then makes every attempt.
    pub fn next_call_takes_over(&self, context: &Context<'_>) -> bool {
        let Some(call) = self.threads.root().and_then(|root| root.last_turn_call.as_ref()) else { return false };
        let (gate, _) = self.assess(call, StateOptions::PLAIN, context);
        matches!(gate, GateOutcome::Decided(Route { source: PairSource::Takeover, .. }))
    }

    /// Whether Codex's retry of a call can keep the route of its first try, so that Jev need not be asked again.
    ///
    /// A mandate, a takeover and `off` are left to the gates, since each may have ended meanwhile.
    pub fn can_keep_route(&self, call: &CallContext, route: &Route, context: &Context<'_>) -> bool {
        let Some(thread) = self.threads.of(call) else { return false };
        if matches!(route.source, PairSource::Mandate | PairSource::Takeover) || route.reason == Some(Reason::Off) {
            return false;
        }
        route.pair == call.host || admission(call, &thread.transcript.needs(), context).admit(&route.pair).is_ok()
    }

    /// The pairs that could take a call, under the user's settings and budget.
    fn offer(&self, call: &CallContext, thread: &Thread, context: &Context<'_>) -> Offer {
        let (policy, prices) = (self.choices.policy(), &context.rules.prices);
        let needs = thread.transcript.needs();
        let admission = admission(call, &needs, context);
        let menu = match self.choices.limit_reached(context) {
            Some(_) => admission.menu_past_budget(policy, prices),
            None => admission.menu(policy, prices),
        };
        let options = if policy.uses_jev {
            let frontier_is_open =
                call.is_by_main_agent() && self.task.is_some_and(|task| task.escalation().frontier_is_open());
            menu.options(thread.current.as_ref(), frontier_is_open)
        } else {
            vec![menu.baseline.clone()]
        };
        Offer { menu, options, needs }
    }

    /// The facts that the gates look at. A new gate's fact is filled in here.
    fn situation<'s>(
        &self,
        call: &'s CallContext,
        thread: &Thread,
        offer: &'s Offer,
        context: &Context<'_>,
    ) -> Situation<'s> {
        let (rules, policy) = (context.rules, self.choices.policy());
        let admission = admission(call, &offer.needs, context);
        let mandate = self.mandate(call, thread, context);
        let lacks_proof = policy.require_proof && rules.is_unproven;
        Situation {
            off: call.off,
            from_judge: call.caller != Caller::Codex,
            kind: call.envelope.kind,
            housekeeping_pair: None,
            may_route_subagent: policy.subagents && thread.model_origin.is_some(),
            plan_mode: self.threads.root().is_some_and(|root| root.transcript.in_plan_mode()),
            mandate: mandate.map(|pair| admission.admit(&pair).unwrap_or_else(|_| call.host.clone())),
            unaskable: match rules.jev {
                None if policy.uses_jev => Some(Reason::NoKey),
                _ if rules.cannot_check_work => Some(Reason::HooksOff),
                _ => context.upstream.jev_key_fault,
            },
            uses_jev: policy.uses_jev,
            shadow: rules.shadow.or(lacks_proof.then_some(Reason::Unproven)),
            takeover: self.takeover_pair(&offer.menu, &admission, context),
            jev_is_down: self.task.is_some_and(|task| task.jev.is_down()),
            host: &call.host,
            menu: &offer.menu,
            options: &offer.options,
        }
    }

    /// The pair that was chosen for this call: by whoever spawned the sub-agent, by a forced route, or by the user.
    fn mandate(&self, call: &CallContext, thread: &Thread, context: &Context<'_>) -> Option<Pair> {
        if thread.model_origin == Some(ModelOrigin::Named) {
            return Some(call.host.clone());
        }
        let forced_route = &context.rules.forced_route;
        let forced = match call.envelope.kind {
            CallKind::Subagent => forced_route.last(),
            _ => forced_route.iter().cycle().nth(self.task.map_or(0, Task::completed_calls)),
        };
        forced.cloned().or_else(|| self.choices.mandates.demanded(&call.host))
    }

    /// The pair that makes the last attempt, if the task has come to that.
    fn takeover_pair(&self, menu: &Menu, admission: &Admission<'_>, context: &Context<'_>) -> Option<Pair> {
        let escalation = self.task?.escalation();
        let why = escalation.takeover()?;
        if let TakeoverPair::Named(_) = self.choices.policy().takeover {
            return Some(menu.takeover.clone());
        }
        let taking_over = match (why, &menu.frontier) {
            (TakeoverReason::FrontierAvoided, Some(frontier)) => frontier,
            _ => &menu.takeover,
        };
        Some(admission.no_weaker_than(escalation.failed_on(), taking_over, &context.rules.prices))
    }

    /// The pair for a compaction or a prewarm, if it is better off elsewhere than on the host.
    fn housekeeping_pair(
        &self,
        call: &CallContext,
        thread: &Thread,
        menu: &Menu,
        context: &Context<'_>,
    ) -> Option<Pair> {
        match call.envelope.kind {
            // An upstream that refuses one model's reasoning on another refuses its summary too. Reasoning can be left
            // out of a request and a summary cannot, so there the host has to write it.
            CallKind::Compaction if context.upstream.unsupported.foreign_reasoning => None,
            CallKind::Compaction => {
                let host_is_cold = thread.current.as_ref().is_some_and(|current| *current != call.host);
                host_is_cold.then(|| menu.compaction.clone())
            }
            CallKind::Prewarm if call.envelope.source == ThreadSource::User && call.caller == Caller::Codex => {
                self.pair_to_prewarm(&call.host, context)
            }
            _ => None,
        }
    }

    /// The pair that the next turn will probably begin on, if that is of another model than the host.
    ///
    /// A prewarm does not wait for Jev's answer, since the turn would then wait for both.
    fn pair_to_prewarm(&self, host: &Pair, context: &Context<'_>) -> Option<Pair> {
        if context.rules.interface == Interface::Review || self.privacy.is_private() {
            return None;
        }
        let (call, thread) = (first_call(host, context), Thread::default());
        let offer = self.offer(&call, &thread, context);
        let likely = match self.situation(&call, &thread, &offer, context).gate(|| may_ask_at_launch(context)) {
            GateOutcome::Decided(route) | GateOutcome::Shadow(route, ()) => route.pair,
            GateOutcome::Ask(()) => {
                let floor = self.choices.policy().confidence_floor;
                let foreseen =
                    self.questions.foreseen().and_then(|(answer, state)| advice::choice(answer, state, floor).ok());
                let current = self.threads.root().and_then(|root| root.current.clone());
                foreseen.or(current).filter(|pair| offer.options.contains(pair)).unwrap_or(offer.menu.opening)
            }
        };
        // Another effort of the host's model runs on the host's socket and cache, so the host's prewarm serves for it.
        (likely.model != host.model).then_some(likely)
    }
}

fn admission<'a>(call: &'a CallContext, needs: &'a CallNeeds, context: &'a Context<'_>) -> Admission<'a> {
    Admission { catalog: &context.rules.catalog, host: &call.host, needs, upstream: context.upstream }
}

/// The options as Jev is shown them, each with its description.
fn branches(Offer { menu, options, .. }: &Offer) -> IndexMap<String, String> {
    question::branches(options, &menu.weakest_first, menu.planner.as_ref())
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
