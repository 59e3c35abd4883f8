//! The calls in Codex's own logs.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use super::advice::{Follower, JevInReplay};
use super::cost_model::Tokens;
use super::ledger::{CallRole, Ledger, Terms, TracedCall};
use crate::codex::log::{EntryKind, Log, LogEntry, ThreadOrigin};
use crate::routing::disclosure::Disclosure;
use crate::terms::Pair;

/// The output of a compaction whose usage was not logged.
const SUMMARY_TOKENS: u64 = 2_000;

pub struct Logged<'a> {
    pub ledger: Ledger<'a>,
    pub asking: Option<JevInReplay<'a>>,
    terms: Terms<'a>,
    /// For each thread, when Jev's choice changed. Its sub-agents go by that.
    choices: HashMap<String, Vec<ChoiceInForce>>,
}

struct ChoiceInForce {
    at: Timestamp,
    host: Pair,
    advised: Option<Pair>,
}

impl<'a> Logged<'a> {
    pub fn new(terms: Terms<'a>, asking: Option<JevInReplay<'a>>) -> Self {
        Self { ledger: Ledger::new(terms), asking, terms, choices: HashMap::new() }
    }

    pub async fn add(&mut self, log: &mut Log, files: &[PathBuf]) -> Result<()> {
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
        let mut turn_has_begun = false;
        log.reads_only_usage = disclosure.is_none();
        while let Some(LogEntry { at, kind }) = log.next() {
            match kind {
                EntryKind::TurnBegins(turn) => {
                    follower.begin_turn(turn);
                    turn_has_begun = is_users;
                }
                EntryKind::Item(json) => follower.read(json),
                EntryKind::ToolEnded { call: Some(call), status, .. } => follower.note(call, status),
                EntryKind::ToolEnded { call: None, .. } | EntryKind::Search | EntryKind::ExternalTool => {}
                EntryKind::Compacted { by_last_call } => {
                    follower.compact();
                    if let Some(last) = held.take() {
                        self.add_compaction(last, at, by_last_call);
                    }
                }
                EntryKind::Call { pair, usage } => {
                    let Some(tokens) = Tokens::of(at, &usage) else { continue };
                    if let Some(earlier) = held.take() {
                        self.ledger.add(&earlier);
                    }
                    if std::mem::take(&mut turn_has_begun) {
                        self.ledger.begin_task();
                    }
                    let advised = match &pair {
                        Some(host) => self.advise(log, &mut follower, disclosure, host, at).await?,
                        None => None,
                    };
                    let tier = log.tier.clone();
                    let cost = |pair: &Pair| self.terms.prices.cost(&pair.model, tier.as_deref(), &usage);
                    let reported_cost = pair.as_ref().and_then(cost);
                    let role = if log.origin == ThreadOrigin::Special { CallRole::Fixed } else { CallRole::Work };
                    held = Some(TracedCall {
                        role,
                        tokens,
                        tier,
                        reported_cost,
                        ran_on: pair.clone(),
                        host: pair,
                        advised,
                    });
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
            call.reported_cost = None;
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
