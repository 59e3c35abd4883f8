//! The calls that only Codex's own logs hold are replayed here, a thread at a time.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use super::advice::{LoggedTranscript, ReplayAdviser};
use super::routes::{CallRole, PastCall, RoutePricer};
use super::settings::ReplaySettings;
use crate::codex::log::{EntryKind, Log, ThreadOrigin, ToolWork};
use crate::history::cache::CallTokens;
use crate::history::{PRUNED, PastEvent, PastEvents};
use crate::ledger::sum::{Sum, SumEntry};
use crate::routing::disclosure::Disclosure;
use crate::terms::protocol::ToolStatus;
use crate::terms::{Pair, ThreadId, Usage};

/// The output tokens that a compaction is taken to write if its usage was not logged.
const SUMMARY_TOKENS: u64 = 2_000;

/// The replay of Codex's logs: it reads each thread's events, and hands the calls to one [`RoutePricer`].
pub struct LogReplay<'a> {
    pub pricer: RoutePricer<'a>,
    /// The way to Jev, with `--ask-jev`.
    pub adviser: Option<ReplayAdviser<'a>>,
    /// The sum of all the calls of the period that were read, whether or not a route can price them.
    pub total: Sum,
    /// The number of routed calls whose records are gone, so that nothing says what they ran on.
    pub pruned_calls: u64,
    settings: ReplaySettings<'a>,
    /// Each change of Jev's choice in each thread, oldest first. A thread's sub-agents inherit the choice in force.
    choices: HashMap<ThreadId, Vec<ChoiceInForce>>,
}

/// Jev's choice for a thread on one host, which holds until the next change.
struct ChoiceInForce {
    since: Timestamp,
    host: Pair,
    /// The pair that following Jev leads to, or `None` if Jev could not be asked.
    advised: Option<Pair>,
}

impl<'a> LogReplay<'a> {
    pub fn new(settings: ReplaySettings<'a>, adviser: Option<ReplayAdviser<'a>>) -> Self {
        Self {
            pricer: RoutePricer::new(settings),
            adviser,
            total: Sum::default(),
            pruned_calls: 0,
            settings,
            choices: HashMap::new(),
        }
    }

    /// Prices one thread's calls. `files` are its logs, by which its privacy is decided. An error means that Jev has
    /// stopped answering.
    pub async fn add_thread(&mut self, calls: &mut PastEvents<'_>, files: &[PathBuf]) -> Result<()> {
        let log = &mut calls.log;
        let is_users = log.origin == ThreadOrigin::User;
        let disclosure = match &mut self.adviser {
            Some(adviser) if is_users => adviser.disclosure_of(&log.id, files),
            _ => None,
        };
        if is_users {
            self.pricer.begin_session();
            self.pricer.begin_task();
        } else {
            self.pricer.begin_thread();
        }
        let mut transcript = LoggedTranscript::default();
        // The last call is held back until it is known whether it was a compaction, and which turn it was in.
        let mut held: Option<PastCall> = None;
        let mut turn_has_begun = false;
        let mut has_patched = false;
        let mut had_patched_by_last_call = false;
        log.skips_items_and_commands = disclosure.is_none();
        while let Some((at, event)) = calls.next() {
            if let PastEvent::Call(call) = &event
                && self.settings.covers(at)
            {
                self.total.add(SumEntry::Call(call));
            }
            match event {
                PastEvent::Other(EntryKind::TurnBegins(turn)) => {
                    transcript.begin_turn(turn);
                    turn_has_begun = is_users;
                    has_patched = false;
                    had_patched_by_last_call = false;
                }
                PastEvent::Other(EntryKind::Item(json)) => transcript.read_item(json),
                PastEvent::Other(ended @ EntryKind::ToolEnded { .. }) => {
                    has_patched |= matches!(
                        ended,
                        EntryKind::ToolEnded { work: ToolWork::Patch(_), status: ToolStatus::Completed, .. }
                    );
                    transcript.note_tool(ended.tool());
                }
                PastEvent::Other(EntryKind::Compacted { by_last_call }) => {
                    transcript.compact();
                    if let Some(last) = held.take() {
                        self.add_compaction(last, at, by_last_call);
                    }
                }
                PastEvent::Other(_) => {}
                PastEvent::Call(call) if call.is_paid_tool() => {}
                PastEvent::RecordedCall => self.add_held(held.take()),
                PastEvent::Call(call) => {
                    self.add_held(held.take());
                    if call.model.as_deref() == Some(PRUNED) {
                        self.pruned_calls += u64::from(self.settings.covers(at));
                        continue;
                    }
                    if turn_has_begun {
                        turn_has_begun = false;
                        self.pricer.begin_task();
                    }
                    let advised = match &call.host {
                        Some(host) => self.advise(&calls.log, &mut transcript, disclosure, host, at).await?,
                        None => None,
                    };
                    let role = if calls.log.origin == ThreadOrigin::Special { CallRole::Fixed } else { CallRole::Work };
                    // In an older log, the first call to come after a patch is the one that made it.
                    let follows_a_patch =
                        if calls.log.gives_calls_before_their_tools() { has_patched } else { had_patched_by_last_call };
                    held = PastCall::of(&call, role, advised, follows_a_patch);
                    had_patched_by_last_call = has_patched;
                }
            }
        }
        self.add_held(held);
        Ok(())
    }

    /// Prices the call that was held back, if there is one, now that it is known to be no compaction.
    fn add_held(&mut self, held: Option<PastCall>) {
        if let Some(call) = held {
            self.pricer.add_call(&call);
        }
    }

    /// Prices a compaction, given the last call before it. If that call did not itself make the summary, then the
    /// compaction's usage was not logged: it is taken to read the last context and to write [`SUMMARY_TOKENS`].
    fn add_compaction(&mut self, mut call: PastCall, at: Timestamp, by_last_call: bool) {
        if !by_last_call {
            self.pricer.add_call(&call);
            let input = call.tokens.input.saturating_add(call.tokens.output);
            call.tokens = CallTokens { at, input, output: SUMMARY_TOKENS };
            call.usage = Usage::default();
            call.has_known_usage = false;
            call.reported_cost = None;
        }
        self.pricer.add_call(&PastCall { role: CallRole::Compaction, advised: None, ..call });
    }

    /// The pair that following Jev would put a call on. `None` if Jev has no say in it.
    ///
    /// Jev is asked only about the user's own threads. A sub-agent that inherited its parent's model takes the parent's
    /// choice at the time, if sub-agents are routed.
    async fn advise(
        &mut self,
        log: &Log,
        transcript: &mut LoggedTranscript,
        disclosure: Option<Disclosure>,
        host: &Pair,
        at: Timestamp,
    ) -> Result<Option<Pair>> {
        let Some(adviser) = &mut self.adviser else { return Ok(None) };
        if !self.settings.covers(at) {
            return Ok(None);
        }
        let advised = match &log.origin {
            ThreadOrigin::User => {
                let Some(disclosure) = disclosure else { return Ok(None) };
                transcript.advise(adviser, host, self.pricer.menu(host), disclosure).await?
            }
            ThreadOrigin::Spawned(parent) if self.settings.policy.subagents => {
                let parents = self.choices.get(parent).and_then(|all| all.iter().rfind(|choice| choice.since <= at));
                let inherited = parents.filter(|choice| choice.host.model == host.model);
                inherited.and_then(|choice| choice.advised.clone())
            }
            ThreadOrigin::Spawned(_) | ThreadOrigin::Special => None,
        };
        let choices = self.choices.entry(log.id.clone()).or_default();
        if choices.last().is_none_or(|last| last.host != *host || last.advised != advised) {
            choices.push(ChoiceInForce { since: at, host: host.clone(), advised: advised.clone() });
        }
        Ok(advised)
    }
}
