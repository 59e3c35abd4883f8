//! One thread's history, parsed as far as routing needs to know it.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use super::disclosure::Said;
use super::entries::{TranscriptEntry, split_after_output, unanswered};
use super::exchange::Exchange;
use super::pairs::CallNeeds;
use super::request::TurnRequest;
use crate::codex::sandbox::Surroundings;
use crate::codex::wire::items::{Item, OutputKey, RawItem};
use crate::codex::wire::tools::Spawn;
use crate::terms::protocol::{RoundStatus, ToolStatus};
use crate::terms::{Effort, Pair, Step, TurnId};

/// The ratio for estimating tokens. It errs towards too many, since code and English run nearer four bytes a token.
const BYTES_PER_TOKEN: usize = 3;

/// One thread's history, and the request that its current turn serves.
///
/// It is fed each call's whole input by [`Self::take_input`], and each finished item of a response by [`Self::push`],
/// whatever the transport. Only what is new is parsed.
#[derive(Debug, Default)]
pub struct Transcript {
    pub(super) entries: Vec<TranscriptEntry>,
    /// The positions of the few entries that every call looks up, so that none has to search a long history.
    /// [`Self::landmarks`] says which they are.
    landmarks: BTreeSet<usize>,
    /// The size of all entries as JSON.
    bytes: usize,
    /// Which pair wrote each item that we saw a model produce.
    pub(super) authors: HashMap<OutputKey, Author>,
    /// A counter that rises with every change that could alter the state for Jev, except for the arrival of a tool's
    /// result. A [`Forecast`](super::tool_status::Forecast) holds only while it stands still.
    pub(super) revision: u64,
    /// The position and the digest of the last item that was there when the turn began.
    turn_began_after: Option<(usize, u64)>,
    request: TurnRequest,
    /// What the request may be an answer to.
    exchange: Exchange,
    /// The assistant's latest message, which a compaction takes out of the history.
    last_message: Option<Arc<str>>,
    /// How tool calls fared by Codex's log. It is `None` until the thread is known to have a log.
    pub(super) logged: Option<HashMap<OutputKey, LoggedStatuses>>,
    /// Whether this is a sub-agent's thread. The request is then its parent's, and the history may begin with a copy
    /// of the parent's.
    pub(super) is_delegated: bool,
    /// The size of the history in tokens, as the upstream last reported it.
    measured_tokens: u64,
    /// What `bytes` was when the upstream reported `measured_tokens`.
    measured_bytes: usize,
}

/// How the commands and the patches of one tool call fared, by Codex's log. One call can have both, since it may be a
/// script that uses several tools.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LoggedStatuses {
    pub commands: Option<ToolStatus>,
    pub patches: Option<ToolStatus>,
}

/// The pair that wrote an item, and how the call that it was part of ended.
#[derive(Clone, Debug)]
pub(super) struct Author {
    pub pair: Pair,
    pub status: RoundStatus,
}

impl Transcript {
    /// Takes in a call's whole input, and gives the positions of what is new. An item that is already at its position
    /// is not parsed again.
    pub fn take_input(&mut self, input: &[RawItem<'_>]) -> Vec<usize> {
        let mut new_positions = Vec::new();
        let mut is_revised = input.len() < self.entries.len();
        self.bytes -= self.entries.drain(input.len().min(self.entries.len())..).map(|entry| entry.bytes).sum::<usize>();
        self.landmarks.retain(|index| *index < input.len());
        for (index, raw) in input.iter().enumerate() {
            if self.entries.get(index).is_none_or(|entry| entry.digest != raw.digest) {
                let replaced = self.put(index, *raw);
                let item = &self.entries[index].item;
                let is_same = replaced.as_ref() == Some(item);
                let is_appended_result = replaced.is_none() && matches!(item, Item::ToolOutput { .. });
                is_revised |= !is_same && !is_appended_result;
                // Codex sends a model's output back with small changes, so that is new only if it parses differently.
                // Any other item is new once its digest differs, since the change may be in a part that we drop.
                if !is_same || item.output_key().is_none() {
                    new_positions.push(index);
                }
            }
        }
        if is_revised {
            self.revision += 1;
        }
        // What is known of items that have left the history is dropped now and then, and not at every call.
        if self.authors.len() > 2 * self.entries.len() {
            let kept = self.entries.iter().filter_map(|entry| self.authors.remove_entry(&entry.item.output_key()?));
            self.authors = kept.collect();
        }
        if let Some(logged) = self.logged.as_mut().filter(|logged| logged.len() > self.entries.len()) {
            logged.retain(|key, _| self.authors.contains_key(key));
        }
        new_positions
    }

    /// Frees memory by keeping only what the end of a turn needs: the user's messages, goals and context. The next call
    /// brings the rest again.
    pub fn shrink(&mut self) {
        self.entries.retain(|entry| matches!(entry.item, Item::User { .. } | Item::Goal(_) | Item::Context { .. }));
        self.entries.shrink_to_fit();
        self.landmarks = (0..self.entries.len()).filter(|&index| self.entries[index].is_landmark()).collect();
        self.bytes = self.entries.iter().map(|entry| entry.bytes).sum();
        self.revision += 1;
    }

    /// Adds an item. One that a model produced is put down to `pair`, if that is known.
    pub fn push(&mut self, raw: RawItem<'_>, pair: Option<&Pair>) -> &Item {
        let index = self.entries.len();
        self.put(index, raw);
        self.revision += 1;
        if let Some((key, pair)) = self.entries[index].item.output_key().zip(pair) {
            self.authors.insert(key, Author { pair: pair.clone(), status: RoundStatus::Unknown });
        }
        &self.entries[index].item
    }

    /// Parses an item into a position, or onto the end, and gives back any item that was there.
    fn put(&mut self, index: usize, raw: RawItem<'_>) -> Option<Item> {
        let entry = TranscriptEntry::new(raw);
        self.landmarks.remove(&index);
        if entry.is_landmark() {
            self.landmarks.insert(index);
        }
        if let Some(text) = entry.message() {
            self.last_message = Some(text.clone());
        }
        self.bytes += entry.bytes;
        let replaced = self.entries.splice(index..self.entries.len().min(index + 1), [entry]).next()?;
        self.bytes -= replaced.bytes;
        Some(replaced.item)
    }

    /// The effort updates, compactions, context items, and whatever holds an image or audio, with their positions.
    pub(super) fn landmarks(&self) -> impl DoubleEndedIterator<Item = (usize, &Item)> {
        self.landmarks.iter().map(|&index| (index, &self.entries[index].item))
    }

    pub(super) fn last_compaction(&self) -> Option<usize> {
        self.landmarks().rfind(|(_, item)| **item == Item::Compaction).map(|(index, _)| index)
    }

    /// Notes the end of the call whose output was last pushed: its status, and the size in tokens that the upstream
    /// reported for it.
    pub fn note_call_ended(&mut self, status: RoundStatus, total_tokens: Option<u64>) {
        self.revision += 1;
        for key in self.entries.iter().rev().map_while(|entry| entry.item.output_key()) {
            self.authors.entry(key).and_modify(|author| author.status = status);
        }
        if let Some(tokens) = total_tokens {
            self.measured_tokens = tokens;
            self.measured_bytes = self.bytes;
        }
    }

    /// Takes in what the user has newly said, and tells what kind of step the call is.
    pub fn update_request(&mut self, turn: &TurnId) -> Step {
        if !self.request.is_of(turn) {
            self.request = TurnRequest::begin(turn, &self.entries);
            self.turn_began_after = self.entries.last().map(|last| (self.entries.len() - 1, last.digest));
            let in_history = self.entries.iter().rev().find_map(TranscriptEntry::message);
            let compacted_away = self.last_compaction().and(self.last_message.as_ref());
            self.exchange = Exchange::new(self.earlier_words(), in_history.or(compacted_away).cloned());
            self.revision += 1;
            Step::UserTurn
        } else if self.request.take_steering(&self.entries) {
            Step::UserTurn
        } else if unanswered(&self.entries).iter().any(|entry| matches!(entry.item, Item::Correction(_))) {
            Step::Correction
        } else {
            Step::ToolStep
        }
    }

    /// All that the user has said or accepted in this turn.
    pub fn request(&self) -> &[Said] {
        &self.request.said
    }

    /// The start of what was piped to `codex exec` beside the user's latest message.
    pub fn piped_data(&self) -> Option<Arc<str>> {
        let latest = self.items().rev().find_map(|item| match item {
            Item::User { piped, .. } => Some(piped),
            _ => None,
        });
        latest?.clone()
    }

    pub fn exchange(&self) -> &Exchange {
        &self.exchange
    }

    /// Marks this as a sub-agent's thread, and gives it the request and the exchange of the thread that it works for.
    pub fn work_for_parent(&mut self, request: Vec<Said>, exchange: Exchange) {
        if !self.is_delegated || self.request.said != request {
            self.revision += 1;
            self.request.said = request;
            self.exchange = exchange;
            self.is_delegated = true;
        }
    }

    /// The positions of what the model did and was told in this turn before the latest correction, and the position of
    /// that correction.
    pub(super) fn failed_attempts(&self) -> Option<(Vec<usize>, usize)> {
        let is_in_place =
            |(index, digest): &(usize, u64)| self.entries.get(*index).is_some_and(|entry| entry.digest == *digest);
        let start = self.turn_began_after.filter(is_in_place).map(|(index, _)| index).max(self.last_compaction())? + 1;
        let end = self
            .entries
            .iter()
            .rposition(|entry| matches!(entry.item, Item::Correction(_)))
            .filter(|end| *end >= start)?;
        let mut failed = Vec::new();
        for index in start..end {
            let belongs = match &self.entries[index].item {
                Item::Reasoning { .. } | Item::ToolOutput { .. } | Item::Correction(_) => true,
                // An item of another kind, such as a search, goes with the reasoning before it, or it would be refused.
                Item::Other => failed.last() == Some(&(index - 1)),
                item => item.output_key().is_some(),
            };
            if belongs {
                failed.push(index);
            }
        }
        // The upstream refuses a reasoning item without the item that followed it, however the two came to be parted.
        let first = failed.first().copied().unwrap_or(0);
        let orphans = (0..first).rev().take_while(|&index| matches!(self.item(index), Item::Reasoning { .. }));
        failed.extend(orphans);
        Some((failed, end))
    }

    /// The latest call that started a sub-agent of this name.
    pub fn spawn_of(&self, name: &str) -> Option<&Spawn> {
        self.items().rev().find_map(|item| match item {
            Item::ToolCall { spawn: Some(spawn), .. } if spawn.task_name == name => Some(spawn),
            _ => None,
        })
    }

    /// Adds the text of a plan to the request, for when the user's message only names the plan's file.
    pub fn extend_request(&mut self, plan: &str) {
        self.request.said.push(Said::Assistant(plan.into()));
        self.revision += 1;
    }

    /// What the user said in earlier turns, oldest first.
    pub fn earlier_words(&self) -> Vec<Said> {
        let mut said: Vec<Said> = self.entries.iter().flat_map(TranscriptEntry::words).collect();
        said.retain(|piece| !self.request().contains(piece));
        said
    }

    pub fn item(&self, index: usize) -> &Item {
        &self.entries[index].item
    }

    pub fn items(&self) -> impl DoubleEndedIterator<Item = &Item> {
        self.entries.iter().map(|entry| &entry.item)
    }

    /// The effort of Codex's latest update item, which overrides the request's top-level effort.
    pub fn updated_effort(&self) -> Option<&Effort> {
        self.landmarks().rev().find_map(|(_, item)| match item {
            Item::EffortUpdate(effort) => Some(effort),
            _ => None,
        })
    }

    /// Whether the latest word from Codex is that the thread is in plan mode.
    pub fn in_plan_mode(&self) -> bool {
        let stated = self.landmarks().rev().find_map(|(_, item)| match item {
            Item::Context { plan_mode, .. } => *plan_mode,
            _ => None,
        });
        stated.unwrap_or(false)
    }

    /// The folder, sandbox and shell that the thread works in, by all that Codex has said of them.
    pub fn surroundings(&self) -> Surroundings {
        let mut known = Surroundings::default();
        self.contexts().for_each(|later| known.update(later));
        known
    }

    /// Every folder that the thread has worked in, in order.
    pub fn folders(&self) -> Vec<PathBuf> {
        let mut folders: Vec<PathBuf> = self.contexts().filter_map(|context| context.cwd.clone()).collect();
        folders.dedup();
        folders
    }

    /// Each AGENTS.md that Codex has supplied.
    pub(super) fn agents_md(&self) -> impl Iterator<Item = &str> {
        self.landmarks().filter_map(|(_, item)| match item {
            Item::Context { agents_md, .. } => agents_md.as_deref(),
            _ => None,
        })
    }

    fn contexts(&self) -> impl Iterator<Item = &Surroundings> {
        self.landmarks().filter_map(|(_, item)| match item {
            Item::Context { surroundings, .. } => Some(&**surroundings),
            _ => None,
        })
    }

    /// Whether Codex's log of the thread has been found.
    pub fn has_a_log(&self) -> bool {
        self.logged.is_some()
    }

    /// Whether the history holds anything that a model wrote. At its first turn, that marks a thread as resumed.
    pub fn has_output(&self) -> bool {
        self.items().any(|item| item.output_key().is_some() || *item == Item::Compaction)
    }

    /// How many tool calls of the last answer have a result, matched by id.
    pub fn answered_tool_calls(&self) -> usize {
        let (answered, since) = split_after_output(&self.entries);
        let is_answered = |call: &OutputKey| {
            since.iter().any(|entry| matches!(&entry.item, Item::ToolOutput { key, .. } if key == call))
        };
        let last_answer = answered.iter().rev().map(|entry| &entry.item).take_while(|item| item.output_key().is_some());
        last_answer.filter(|item| matches!(item, Item::ToolCall { key, .. } if is_answered(key))).count()
    }

    /// What the thread's next call demands of a model. Its size starts from what the upstream last measured, where that
    /// is known.
    pub fn needs(&self) -> CallNeeds {
        let (known_tokens, unmeasured_bytes) = match self.bytes.checked_sub(self.measured_bytes) {
            Some(growth) => (self.measured_tokens, growth),
            // The history has shrunk, as in a compaction, so the measurement no longer applies.
            None => (0, self.bytes),
        };
        let mut media: Vec<_> = self.landmarks().flat_map(|(_, item)| item.media()).copied().collect();
        media.dedup();
        CallNeeds { tokens: known_tokens.saturating_add((unmeasured_bytes / BYTES_PER_TOKEN) as u64), media }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;
    use crate::codex::wire::items::PLAN_ACCEPTED;
    use crate::terms::protocol::Content;

    pub fn user(text: &str) -> String {
        json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}).to_string()
    }

    pub fn assistant(text: &str) -> String {
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}).to_string()
    }

    pub const COMPACTION: &str = r#"{"type":"compaction","encrypted_content":"x"}"#;

    impl Transcript {
        pub fn call(&mut self, turn: &str, input: &[String]) -> Step {
            self.take_input(&input.iter().map(|json| RawItem::new(json)).collect::<Vec<_>>());
            self.update_request(&turn.into())
        }

        fn said(&self) -> Vec<String> {
            self.request().iter().filter_map(|said| said.whole().as_text().map(Into::into)).collect()
        }
    }

    #[test]
    fn the_request_grows_by_steering_and_outlives_compaction() {
        let mut transcript = Transcript::default();
        let mut input = vec![user("old"), assistant("done"), user("interrupted"), user("fix it")];
        assert_eq!(transcript.call("t", &input), Step::UserTurn);
        assert_eq!(transcript.call("t", &input), Step::ToolStep);
        input.extend([assistant("on it"), user("in Rust")]);
        assert_eq!(transcript.call("t", &input), Step::UserTurn);
        assert_eq!(transcript.call("t", &[user("old"), user("in Rust"), COMPACTION.into()]), Step::ToolStep);
        assert_eq!(transcript.said(), ["fix it", "in Rust"]);
        assert_eq!(transcript.earlier_words(), [Said::User(Content::text("old"))]);
    }

    #[test]
    fn steering_counts_again_when_it_is_said_again() {
        let mut transcript = Transcript::default();
        let mut input = Vec::new();
        for words in ["use tabs", "use spaces", "use tabs"] {
            input.extend([assistant("on it"), user(words)]);
            assert_eq!(transcript.call("t", &input), Step::UserTurn, "{input:?}");
            assert_eq!(transcript.call("t", &input), Step::ToolStep, "{input:?}");
        }
        assert_eq!(transcript.said(), ["use tabs", "use spaces", "use tabs"]);
    }

    #[test]
    fn an_accepted_plan_and_a_standing_goal_are_part_of_the_request() {
        let mut transcript = Transcript::default();
        transcript.call("a", &[assistant("Here.<proposed_plan>\n1. Go\n</proposed_plan>"), user(PLAN_ACCEPTED)]);
        assert_eq!(transcript.said(), [PLAN_ACCEPTED, "1. Go"]);
        let goal = json!({"type": "function_call_output", "name": "goal_objective", "output": "Ship"}).to_string();
        transcript.call("b", &[goal, assistant("partly")]);
        assert_eq!(transcript.said(), ["Ship"]);
    }

    #[test]
    fn size_starts_from_what_the_upstream_measured() {
        let mut transcript = Transcript::default();
        let mut input = vec![user(&"x".repeat(30_000))];
        transcript.call("t", &input);
        assert!((10_000..10_100).contains(&transcript.needs().tokens));
        transcript.note_call_ended(RoundStatus::Completed, Some(4_000));
        input.push(user(&"y".repeat(3_000)));
        transcript.call("t", &input);
        assert!((5_000..5_100).contains(&transcript.needs().tokens));
    }
}
