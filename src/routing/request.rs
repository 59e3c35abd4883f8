//! Picks out of a thread's history what the user has asked for in the current turn.

use std::collections::HashMap;

use super::disclosure::Said;
use super::entries::{TranscriptEntry, unanswered};
use crate::codex::wire::items::{self, Item, PLAN_ACCEPTED};
use crate::terms::TurnId;

/// The request of one turn. It is kept apart from the history, since a compaction can take it out of that.
#[derive(Debug, Default)]
pub(super) struct TurnRequest {
    /// `None` until the thread's first turn.
    turn: Option<TurnId>,
    /// All that the user has said or accepted in this turn.
    pub said: Vec<Said>,
    /// The messages that have already been considered, by digest, each with how many copies of it the history then
    /// held. A further copy means that the user has said the same again.
    heard: HashMap<u64, usize>,
}

impl TurnRequest {
    /// Reads the request from the history of a turn's first call.
    pub fn begin(turn: &TurnId, history: &[TranscriptEntry]) -> Self {
        let mut request = Self { turn: Some(turn.to_owned()), ..Self::default() };
        // A message that names no turn may be left over from one that was interrupted before any answer, so only the
        // last one counts.
        let last = unanswered_messages(history).next_back().map(|entry| entry.digest);
        request.hear(history, |unmarked| Some(unmarked.digest) == last);
        let implied = request.implied(history);
        request.said.extend(implied);
        request
    }

    pub fn is_of(&self, turn: &TurnId) -> bool {
        self.turn.as_ref() == Some(turn)
    }

    /// Adds what the user has said since the turn's last call, and tells whether there was anything.
    pub fn take_steering(&mut self, history: &[TranscriptEntry]) -> bool {
        let length_before = self.said.len();
        self.hear(history, |_| true);
        self.said.len() > length_before
    }

    /// Adds this turn's new messages and goals. `accepts_unmarked` decides for a message that names no turn.
    fn hear(&mut self, history: &[TranscriptEntry], accepts_unmarked: impl Fn(&TranscriptEntry) -> bool) {
        for entry in unanswered_messages(history) {
            let belongs = match &entry.item {
                Item::User { turn: Some(marked), .. } => self.is_of(marked),
                Item::User { turn: None, .. } => accepts_unmarked(entry),
                _ => true,
            };
            let copies = history.iter().filter(|other| other.digest == entry.digest).count();
            let copies_heard = self.heard.insert(entry.digest, copies).unwrap_or(0);
            if belongs && copies > copies_heard {
                self.said.extend(entry.words());
            }
        }
    }

    /// The goal that a turn pursues with no new words, or the plan that the user has just accepted.
    fn implied(&self, history: &[TranscriptEntry]) -> Option<Said> {
        let accepts_plan = self.said.iter().any(|said| said.whole().as_text().map(str::trim) == Some(PLAN_ACCEPTED));
        let implied = history.iter().rev().find_map(|entry| match &entry.item {
            Item::Goal(goal) if self.said.is_empty() => Some(&**goal),
            Item::Assistant { text, .. } if accepts_plan => items::proposed_plan(text),
            _ => None,
        });
        Some(Said::Assistant(implied?.into()))
    }
}

/// The user's messages and the goals among the [`unanswered`] entries.
fn unanswered_messages(history: &[TranscriptEntry]) -> impl DoubleEndedIterator<Item = &TranscriptEntry> {
    unanswered(history).iter().filter(|entry| matches!(entry.item, Item::User { .. } | Item::Goal(_)))
}
