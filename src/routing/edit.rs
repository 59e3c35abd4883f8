//! What has to change in a request for it to run on another pair, at the least cost to its cache.
//!
//! The model and the effort change. Codex's own *updates*, the `configuration_update` items that set the effort from
//! their place on, are removed. So are a service tier that the target lacks, and another model's reasoning if the
//! upstream refuses that.
//!
//! A change of the request's top-level effort loses the prompt cache. So on a model that supports it, that effort stays
//! as it first was in the thread, and updates of ours set the real one. All the efforts of such a model then share one
//! cache.
//!
//! Two kinds of call also gain a message. A planner is given [`PLANNING`]. A *fresh takeover* is one whose history has
//! the failed attempts left out, and it is given a *handover* in their place: their commands and their diff. Every
//! other byte passes.

use std::collections::HashMap;
use std::sync::Arc;

use super::entries::TranscriptEntry;
use super::transcript::Transcript;
use super::upstream::Unsupported;
use crate::codex::catalog::Catalog;
use crate::codex::wire::items::Item;
use crate::codex::wire::request::Envelope;
use crate::terms::{CallKind, Effort, Pair};

/// The changes to one request. This only describes them, and the proxy makes them in the bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    /// The pair that the call runs on.
    pub pair: Pair,
    /// The effort at the top level of the request. It is part of the cache's key, so it may differ from the pair's,
    /// which an update then sets.
    pub top_level_effort: Effort,
    /// Whether the request loses its service tier.
    pub drop_service_tier: bool,
    /// The positions of the input items that are left out, ascending.
    pub omitted: Vec<usize>,
    /// The effort updates to insert, each after the input item at its position, ascending.
    pub updates: Vec<(usize, Effort)>,
    /// A fresh takeover's handover, which is inserted as a message before the input item at its position.
    pub handover: Option<(usize, Arc<str>)>,
    /// The position of the input item before which a planner is given [`PLANNING`].
    pub instruction: Option<usize>,
}

/// What a planner is told. The proxy inserts it at the same place in every request, so the prompt cache holds it, while
/// Codex's own history never does.
pub const PLANNING: &str = "If the request calls for a change, first read what you need, then state your plan in words, and \
    then begin the first edit with apply_patch. Otherwise edit nothing.";

/// One element of an edited input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot<'a> {
    /// The item at this position of the original input.
    Input(usize),
    /// An item that sets the effort.
    Update(&'a Effort),
    /// A fresh takeover's handover.
    Handover(&'a str),
    /// The planner's instruction, [`PLANNING`].
    Instruction,
}

impl Edit {
    /// The edited input, in order. The upstream refuses two adjacent updates, so only the later of the two stays.
    pub fn arrange(&self, input_length: usize) -> Vec<Slot<'_>> {
        let mut omitted = self.omitted.iter().peekable();
        let mut updates = self.updates.iter().peekable();
        let mut slots = Vec::with_capacity(input_length + self.updates.len());
        for index in 0..input_length {
            if self.instruction == Some(index) {
                slots.push(Slot::Instruction);
            }
            if let Some((_, text)) = self.handover.as_ref().filter(|(before, _)| *before == index) {
                slots.push(Slot::Handover(text));
            }
            if omitted.next_if_eq(&&index).is_none() {
                slots.push(Slot::Input(index));
            }
            if let Some((_, effort)) = updates.next_if(|(after, _)| *after == index) {
                slots.pop_if(|last| matches!(last, Slot::Update(_)));
                slots.push(Slot::Update(effort));
            }
        }
        slots
    }
}

/// A request as Codex made it, with all that is needed to work out an [`Edit`] of it.
pub struct OriginalRequest<'a> {
    pub envelope: &'a Envelope,
    pub host: &'a Pair,
    pub transcript: &'a Transcript,
    /// What the upstream is known to refuse, which an edit has to avoid.
    pub unsupported: Unsupported,
}

/// Works out the edits for one thread. It remembers what it has sent to each model, because a later request has to
/// repeat that to hit the cache.
#[derive(Clone, Debug, Default)]
pub struct RequestEditor {
    /// What has been sent to each model, by its name.
    efforts: HashMap<String, EffortLog>,
}

/// The top-level effort that one model started on in a thread, and the updates that it has been sent since.
#[derive(Clone, Debug)]
struct EffortLog {
    top_level: Effort,
    updates: Vec<SentUpdate>,
}

/// One item that we have inserted to set the effort.
#[derive(Clone, Debug)]
struct SentUpdate {
    /// The position of the input item that the update follows.
    after: usize,
    /// The digest of the item that the update follows. If another is there now, the history was rewritten.
    anchor: u64,
    effort: Effort,
}

impl OriginalRequest<'_> {
    /// The edit for a request that is to run as Codex made it. Usually there is none. The exception is when routing has
    /// put another model's reasoning into the history, and this upstream refuses that.
    pub fn as_made(&self) -> Option<Edit> {
        let omitted = self.foreign_reasoning(&self.host.model);
        (!omitted.is_empty()).then(|| Edit { omitted, ..self.unchanged() })
    }

    /// An edit that changes nothing, to add changes to.
    fn unchanged(&self) -> Edit {
        Edit {
            pair: self.host.clone(),
            top_level_effort: self.envelope.pair.effort.clone(),
            drop_service_tier: false,
            omitted: Vec::new(),
            updates: Vec::new(),
            handover: None,
            instruction: None,
        }
    }

    /// Adds the planner's instruction to an edit, before the thread's first user message or goal.
    pub fn instructed(&self, edit: Option<Edit>) -> Option<Edit> {
        let instruction = self.transcript.items().position(|item| matches!(item, Item::User { .. } | Item::Goal(_)));
        Some(Edit { instruction, ..edit.unwrap_or_else(|| self.unchanged()) })
    }

    /// Extends an edit to drop the request's service tier, so that it runs on the standard one.
    pub fn without_its_tier(&self, edit: Option<Edit>) -> Option<Edit> {
        Some(Edit { drop_service_tier: true, ..edit.unwrap_or_else(|| self.unchanged()) })
    }

    /// Extends an edit for a fresh takeover, so that the handover replaces the failed attempts. Gives `None` if that
    /// cannot be done.
    ///
    /// It is not done once the history fills nine tenths of the host's context window. Codex decides when to compact by
    /// the size that the upstream reports, and a shortened request would hide from it that a compaction is due.
    pub fn afresh(&self, edit: Option<Edit>, handover: &Arc<str>, catalog: &Catalog) -> Option<Edit> {
        let window = catalog.find(&self.host.model)?.usable_window()?;
        if self.unsupported.fresh_starts || self.transcript.needs().tokens + handover.len() as u64 > window / 10 * 9 {
            return None;
        }
        let (failed, last_correction) = self.transcript.failed_attempts()?;
        let mut edit = edit.unwrap_or_else(|| self.unchanged());
        edit.omitted.extend(failed);
        edit.omitted.sort_unstable();
        edit.omitted.dedup();
        Some(Edit { handover: Some((last_correction, handover.clone())), ..edit })
    }

    /// The positions of reasoning that is not known to be this model's, such as all from before a resume. There are
    /// none unless the upstream refuses another model's reasoning.
    fn foreign_reasoning(&self, model: &str) -> Vec<usize> {
        if !self.unsupported.foreign_reasoning {
            return Vec::new();
        }
        let is_own = |key| self.transcript.authors.get(key).is_some_and(|author| author.pair.model == model);
        let foreign = self
            .transcript
            .items()
            .enumerate()
            .filter(|(_, item)| matches!(item, Item::Reasoning { key: Some(key) } if !is_own(key)));
        foreign.map(|(index, _)| index).collect()
    }
}

impl RequestEditor {
    /// The edit that puts a request on a pair, or `None` if the request already is what it has to be.
    pub fn edit(&mut self, original: &OriginalRequest<'_>, pair: &Pair, catalog: &Catalog) -> Option<Edit> {
        let OriginalRequest { envelope, host, transcript, unsupported } = original;
        let model = catalog.find(&pair.model)?;
        let takes_updates =
            model.supports_reasoning_effort_updates && !unsupported.effort_updates && model.has_effort(&pair.effort);
        let shares_the_hosts_cache = pair == *host || (pair.model == host.model && takes_updates);
        let first_effort = if shares_the_hosts_cache { &envelope.pair.effort } else { &pair.effort };
        let new_log = || EffortLog { top_level: first_effort.clone(), updates: Vec::new() };
        let log = self.efforts.entry(pair.model.clone()).or_insert_with(new_log);
        if !takes_updates {
            // Without updates, only the top level can set the effort, so nothing carries over from earlier calls.
            *log = new_log();
        }
        log.forget_moved_updates(transcript);
        if pair == *host && log.updates.is_empty() && log.top_level == envelope.pair.effort {
            return original.as_made();
        }
        // The item that asks for a compaction has to stay last, so our update goes before it.
        let end = transcript.entries.len().saturating_sub(usize::from(envelope.kind == CallKind::Compaction));
        log.set(&pair.effort, &transcript.entries[..end]);
        let mut omitted = original.foreign_reasoning(&pair.model);
        omitted.extend(
            transcript.landmarks().filter(|(_, item)| matches!(item, Item::EffortUpdate(_))).map(|(index, _)| index),
        );
        omitted.sort_unstable();
        Some(Edit {
            pair: pair.clone(),
            top_level_effort: log.top_level.clone(),
            drop_service_tier: pair.model != host.model
                && envelope.service_tier.as_ref().is_some_and(|tier| !model.has_tier(tier)),
            omitted,
            updates: log.updates.iter().map(|update| (update.after, update.effort.clone())).collect(),
            handover: None,
            instruction: None,
        })
    }
}

impl EffortLog {
    /// Drops the updates whose place in the history is gone. An update does not outlive a compaction, and the upstream
    /// refuses one that stands before it.
    fn forget_moved_updates(&mut self, transcript: &Transcript) {
        let compacted = transcript.last_compaction();
        self.updates.retain(|update| {
            Some(update.after) >= compacted
                && transcript.entries.get(update.after).is_some_and(|entry| entry.digest == update.anchor)
        });
    }

    /// Makes `effort` the one in force after these entries, adding an update if it is not already. With no item for an
    /// update to follow, the top-level effort changes instead.
    fn set(&mut self, effort: &Effort, entries: &[TranscriptEntry]) {
        let Some(after) = entries.iter().rposition(|entry| !matches!(entry.item, Item::EffortUpdate(_))) else {
            self.top_level = effort.clone();
            return;
        };
        self.updates.pop_if(|last| last.after == after);
        if self.updates.last().map_or(&self.top_level, |last| &last.effort) != effort {
            self.updates.push(SentUpdate { after, anchor: entries[after].digest, effort: effort.clone() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codex::wire::items::effort_update;
    use crate::platform::text::joined;
    use crate::routing::transcript::tests::{COMPACTION, user};

    /// The top-level effort and the edited input, with input items shown by their positions.
    fn sent(editor: &mut RequestEditor, pair: &str, input: &[String], unsupported: Unsupported) -> String {
        let host = Pair::typed("gpt-6.3-astra/low").unwrap();
        let envelope = Envelope {
            pair: host.clone(),
            service_tier: None,
            kind: CallKind::Turn,
            source: crate::codex::wire::request::ThreadSource::User,
            thread: None,
            parent_thread: None,
            turn: None,
            precedes_turn: false,
        };
        let mut transcript = Transcript::default();
        transcript.call("t", input);
        let original = OriginalRequest { envelope: &envelope, host: &host, transcript: &transcript, unsupported };
        let Some(edit) = editor.edit(&original, &Pair::typed(pair).unwrap(), &Catalog::sample()) else {
            return "unchanged".into();
        };
        let slots = edit.arrange(input.len()).into_iter().map(|slot| match slot {
            Slot::Handover(text) => text.to_string(),
            Slot::Instruction => "plan".into(),
            Slot::Input(index) => index.to_string(),
            Slot::Update(effort) => effort.to_string(),
        });
        format!("{}: {}", edit.top_level_effort, joined(slots, " "))
    }

    #[test]
    fn effort_changes_by_items_that_stay_in_place() {
        let (mut editor, none) = (RequestEditor::default(), Unsupported::default());
        let input: Vec<String> = ["a", "b", "c", "d"].map(user).into();
        assert_eq!(sent(&mut editor, "gpt-6.2-sol/low", &input[..1], none), "low: 0");
        assert_eq!(sent(&mut editor, "gpt-6.2-sol/high", &input[..2], none), "low: 0 1 high");
        assert_eq!(sent(&mut editor, "gpt-6-luna/medium", &input[..3], none), "medium: 0 1 2");
        assert_eq!(sent(&mut editor, "gpt-6.2-sol/medium", &input, none), "low: 0 1 high 2 3 medium");
        assert_eq!(sent(&mut editor, "gpt-6.2-sol/low", &input, none), "low: 0 1 high 2 3 low");
        assert_eq!(sent(&mut editor, "gpt-6.2-sol/high", &input, none), "low: 0 1 high 2 3");

        let compacted = [user("a"), user("b"), COMPACTION.into()];
        assert_eq!(sent(&mut editor, "gpt-6.2-sol/high", &compacted, none), "low: 0 1 2 high");
        let refused = Unsupported { effort_updates: true, ..none };
        assert_eq!(sent(&mut editor, "gpt-6.2-sol/high", &compacted, refused), "high: 0 1 2");
    }

    #[test]
    fn codexs_own_updates_go_unless_the_request_is_left_alone() {
        let (mut editor, none) = (RequestEditor::default(), Unsupported::default());
        let input = [user("a"), effort_update(&Effort::Low)];
        assert_eq!(sent(&mut editor, "gpt-6.3-astra/low", &input, none), "unchanged");
        assert_eq!(sent(&mut editor, "gpt-6-luna/low", &input, none), "low: 0");
        assert_eq!(sent(&mut editor, "gpt-6.3-astra/high", &input, none), "low: 0 high");
        assert_eq!(sent(&mut RequestEditor::default(), "gpt-6.3-astra/high", &input, none), "low: 0 high");
    }

    #[test]
    fn updates_are_never_adjacent() {
        let updates = vec![(0, Effort::Low), (1, Effort::High)];
        let edit = Edit {
            handover: None,
            instruction: None,
            pair: Pair::typed("m/high").unwrap(),
            top_level_effort: Effort::Max,
            drop_service_tier: false,
            omitted: vec![1],
            updates,
        };
        assert_eq!(edit.arrange(2), [Slot::Input(0), Slot::Update(&Effort::High)]);
    }
}
