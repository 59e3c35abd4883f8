//! The calls in Codex's own logs.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use super::advice::{Follower, JevInReplay};
use super::ledger::{CallRole, Ledger, Terms, TracedCall};
use crate::codex::log::{EntryKind, Log, ThreadOrigin, ToolWork};
use crate::history::cache::Tokens;
use crate::history::{LoggedCalls, PRUNED, PastEvent};
use crate::ledger::sum::{Entry, Sum};
use crate::routing::disclosure::Disclosure;
use crate::terms::protocol::ToolStatus;
use crate::terms::{Pair, ThreadId, Usage};

/// The output of a compaction whose usage was not logged.
const SUMMARY_TOKENS: u64 = 2_000;

pub struct Logged<'a> {
    pub ledger: Ledger<'a>,
    pub asking: Option<JevInReplay<'a>>,
    /// All the calls that were read, whether or not a route can price them.
    pub total: Sum,
    /// Routed calls whose records are gone, so that nothing says what they ran on.
    pub pruned_calls: u64,
    terms: Terms<'a>,
    /// For each thread, when Jev's choice changed. Its sub-agents go by that.
    choices: HashMap<ThreadId, Vec<ChoiceInForce>>,
}

struct ChoiceInForce {
    at: Timestamp,
    host: Pair,
    advised: Option<Pair>,
}

impl<'a> Logged<'a> {
    pub fn new(terms: Terms<'a>, asking: Option<JevInReplay<'a>>) -> Self {
        Self {
            ledger: Ledger::new(terms),
            asking,
            total: Sum::default(),
            pruned_calls: 0,
            terms,
            choices: HashMap::new(),
        }
    }

    pub async fn add(&mut self, calls: &mut LoggedCalls<'_>, files: &[PathBuf]) -> Result<()> {
        let log = &mut calls.log;
        let is_users = log.origin == ThreadOrigin::User;
        let disclosure =
            self.asking.as_mut().filter(|_| is_users).and_then(|asking| asking.disclosure_of(&log.id, files));
        if is_users {
            self.ledger.begin_session();
            self.ledger.begin_task();
        } else {
            self.ledger.begin_thread();
        }
        let mut follower = Follower::default();
        // The last call is held back until it is known whether it was a compaction, and which turn it was in.
        let mut held: Option<TracedCall> = None;
        let (mut turn_has_begun, mut has_patched) = (false, false);
        // Codex logs a call's usage only after its tools have run, so a patch counts from the call after the next.
        let mut follows_a_patch = false;
        log.reads_only_usage = disclosure.is_none();
        while let Some((at, event)) = calls.next() {
            if let PastEvent::Call(call) = &event
                && self.terms.covers(at)
            {
                self.total.add(Entry::Call(call));
            }
            match event {
                PastEvent::Other(EntryKind::TurnBegins(turn)) => {
                    follower.begin_turn(turn);
                    (turn_has_begun, has_patched) = (is_users, false);
                }
                PastEvent::Other(EntryKind::Item(json)) => follower.read(json),
                PastEvent::Other(ended @ EntryKind::ToolEnded { .. }) => {
                    has_patched |= matches!(
                        ended,
                        EntryKind::ToolEnded { work: ToolWork::Patch(_), status: ToolStatus::Completed, .. }
                    );
                    follower.note(ended.tool());
                }
                PastEvent::Other(EntryKind::Compacted { by_last_call }) => {
                    follower.compact();
                    if let Some(last) = held.take() {
                        self.add_compaction(last, at, by_last_call);
                    }
                }
                PastEvent::Other(_) => {}
                PastEvent::Call(call) if call.is_of_a_tool() => {}
                PastEvent::RecordedCall => held.take().iter().for_each(|earlier| self.ledger.add(earlier)),
                PastEvent::Call(call) => {
                    held.take().iter().for_each(|earlier| self.ledger.add(earlier));
                    if call.model.as_deref() == Some(PRUNED) {
                        self.pruned_calls += u64::from(self.terms.covers(at));
                        continue;
                    }
                    if std::mem::take(&mut turn_has_begun) {
                        self.ledger.begin_task();
                    }
                    let advised = match &call.host {
                        Some(host) => self.advise(&calls.log, &mut follower, disclosure, host, at).await?,
                        None => None,
                    };
                    let role = if calls.log.origin == ThreadOrigin::Special { CallRole::Fixed } else { CallRole::Work };
                    follows_a_patch &= has_patched;
                    held = TracedCall::of(&call, role, advised).map(|call| TracedCall { follows_a_patch, ..call });
                    follows_a_patch = has_patched;
                }
            }
        }
        if let Some(last) = held {
            self.ledger.add(&last);
        }
        Ok(())
    }

    fn add_compaction(&mut self, mut call: TracedCall, at: Timestamp, by_last_call: bool) {
        if !by_last_call {
            self.ledger.add(&call);
            let input = call.tokens.input.saturating_add(call.tokens.output);
            call.tokens = Tokens { at, input, output: SUMMARY_TOKENS };
            (call.usage, call.is_logged, call.reported_cost) = (Usage::default(), false, None);
        }
        self.ledger.add(&TracedCall { role: CallRole::Compaction, advised: None, ..call });
    }

    async fn advise(
        &mut self,
        log: &Log,
        follower: &mut Follower,
        disclosure: Option<Disclosure>,
        host: &Pair,
        at: Timestamp,
    ) -> Result<Option<Pair>> {
        let Some(asking) = self.asking.as_mut().filter(|_| self.terms.covers(at)) else { return Ok(None) };
        let advised = match &log.origin {
            ThreadOrigin::User => {
                let Some(disclosure) = disclosure else { return Ok(None) };
                follower.advise(asking, host, self.ledger.menu(host), disclosure).await?
            }
            ThreadOrigin::Spawned(parent) if self.terms.policy.subagents => {
                let parents = self.choices.get(parent).and_then(|all| all.iter().rfind(|choice| choice.at <= at));
                let inherited = parents.filter(|choice| choice.host.model == host.model);
                inherited.and_then(|choice| choice.advised.clone())
            }
            ThreadOrigin::Spawned(_) | ThreadOrigin::Special => None,
        };
        let choices = self.choices.entry(log.id.clone()).or_default();
        if choices.last().is_none_or(|last| last.host != *host || last.advised != advised) {
            choices.push(ChoiceInForce { at, host: host.clone(), advised: advised.clone() });
        }
        Ok(advised)
    }
}
