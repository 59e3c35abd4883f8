//! The items of a thread's history, and the ways in which routing cuts a run of them into parts.

use std::sync::{Arc, OnceLock};

use super::disclosure::Said;
use crate::codex::wire::items::{Item, RawItem};
use crate::terms::protocol::Content;
use crate::terms::secrets;

/// One item of a history, parsed.
#[derive(Debug)]
pub(super) struct TranscriptEntry {
    /// A digest of the item's JSON, by which it is recognised in the next call's input.
    pub digest: u64,
    pub item: Item,
    /// The size of the item as JSON.
    pub bytes: usize,
    holds_secret: OnceLock<bool>,
}

impl TranscriptEntry {
    pub fn new(raw: RawItem<'_>) -> Self {
        Self { digest: raw.digest, item: Item::parse(raw.json), bytes: raw.json.len(), holds_secret: OnceLock::new() }
    }

    /// Whether a message or a goal looks like it holds a secret, which is worked out only once. No other item needs
    /// the search: of a correction or a tool, Jev is shown only our own words or a name.
    pub fn holds_secret(&self) -> bool {
        *self.holds_secret.get_or_init(|| match &self.item {
            Item::User { words, .. } => words.iter().filter_map(Content::as_text).any(secrets::holds_secret),
            Item::Goal(text) | Item::Assistant { text, .. } => secrets::holds_secret(text),
            _ => false,
        })
    }

    /// Whether this is one of the few entries that every call looks up.
    pub fn is_landmark(&self) -> bool {
        matches!(self.item, Item::EffortUpdate(_) | Item::Compaction | Item::Context { .. })
            || !self.item.media().is_empty()
    }

    /// The text, if this is a message of the assistant's that has any.
    pub fn message(&self) -> Option<&Arc<str>> {
        match &self.item {
            Item::Assistant { text, .. } if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    /// The words of this item, if it is a user's message or a goal.
    pub fn words(&self) -> Vec<Said> {
        match &self.item {
            Item::User { words, .. } => Said::in_message(words),
            // A goal counts as the assistant's, because the agent can set one too, and nothing tells who did.
            Item::Goal(text) => vec![Said::Assistant(text.clone())],
            _ => Vec::new(),
        }
    }
}

/// Whether an entry is part of a model's answer. An item of a kind that we do not know is taken to be part of the
/// answer that it stands in.
pub(super) fn is_output(entry: &TranscriptEntry) -> bool {
    entry.item.output_key().is_some() || entry.item == Item::Other
}

/// Splits off the longest run at the end whose entries all fit.
pub(super) fn split_tail(
    entries: &[TranscriptEntry],
    in_tail: impl Fn(&TranscriptEntry) -> bool,
) -> (&[TranscriptEntry], &[TranscriptEntry]) {
    entries.split_at(entries.iter().rposition(|entry| !in_tail(entry)).map_or(0, |index| index + 1))
}

/// Splits after the last item that a model is known to have written. The second part is what has come since, such as
/// the tools' results and the user's messages.
pub(super) fn split_after_output(entries: &[TranscriptEntry]) -> (&[TranscriptEntry], &[TranscriptEntry]) {
    split_tail(entries, |entry| entry.item.output_key().is_none())
}

/// The entries after the last output of a model, and after the last compaction.
pub(super) fn unanswered(history: &[TranscriptEntry]) -> &[TranscriptEntry] {
    split_tail(history, |entry| entry.item.output_key().is_none() && entry.item != Item::Compaction).1
}
