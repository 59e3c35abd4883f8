//! From a transcript to the state that Jev may see.

use indexmap::IndexMap;

use super::privacy;
use super::transcript::{Entry, Transcript};
use crate::codex::items::{Item, OutputKey};
use crate::protocol::{Content, Round, RoundStatus, STATE_BUDGET, State, ToolStatus};
use crate::terms::Reason;

#[derive(Clone, Copy, Debug)]
pub struct View {
    /// The status of a tool whose result has not come yet.
    pub pending: ToolStatus,
    /// Whether to mark the stretch since the user last spoke, to have it rated.
    pub rate_last_stretch: bool,
}

impl View {
    pub const PLAIN: Self = Self { pending: ToolStatus::Unknown, rate_last_stretch: false };
}

/// The terms on which a state that was built ahead is still the state.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    revision: u64,
    status: ToolStatus,
}

impl Transcript {
    pub fn forecast(&self, status: ToolStatus) -> Forecast {
        Forecast { revision: self.revision, status }
    }

    /// Whether nothing has come since but the tools' results, each with the status that was assumed.
    pub fn fulfils(&self, forecast: Forecast) -> bool {
        let (answered, results) = split_tail(&self.entries, |entry| entry.item.output_key().is_none());
        let (_, output) = split_tail(answered, is_output);
        let as_assumed = |entry: &Entry| !matches!(entry.item, Item::ToolCall { key, .. } if result(key, results) != Some(forecast.status));
        forecast.revision == self.revision && output.iter().all(as_assumed)
    }

    pub fn state(&self, branches: IndexMap<String, String>, view: View) -> Result<State, Reason> {
        let mut texts = self.request().iter().filter_map(Content::as_text);
        if self.request().is_empty() {
            return Err(Reason::NoRequest);
        } else if texts.clone().map(str::len).sum::<usize>() > STATE_BUDGET {
            return Err(Reason::StateTooLarge);
        } else if texts.any(privacy::holds_secret) {
            return Err(Reason::PrivacyRefusal);
        }
        let (answered, unanswered) = split_tail(&self.entries, |entry| entry.item.output_key().is_none());
        let correction = unanswered.iter().filter(|entry| matches!(entry.item, Item::Correction(_))).flat_map(spoken);
        let (rounds, whole) = self.rounds(answered, unanswered, view.pending);
        let stretch = rounds.iter().rposition(|round| !round.user.is_empty()).or((!rounds.is_empty()).then_some(0));
        let state = State {
            branches,
            latest_user: self.request().iter().cloned().chain(correction).collect(),
            visible_conversation: rounds,
            history_partial: !whole || self.last_compaction().is_some(),
            assessment_from: if view.rate_last_stretch { stretch } else { None },
        };
        state.fit(STATE_BUDGET).map(|fitted| fitted.state).ok_or(Reason::StateTooLarge)
    }

    /// The tool status that the next call will probably bring, if the last one called a tool.
    pub fn likely_status(&self) -> Option<ToolStatus> {
        let output = self.items().rev().take_while(|item| item.output_key().is_some());
        output.into_iter().find_map(|item| match item {
            Item::ToolCall { likely, .. } => Some(*likely),
            _ => None,
        })
    }

    /// The newest rounds, oldest first, and whether they are all. The walk goes backwards and
    /// stops past the budget, so that its cost does not grow with the history.
    fn rounds<'a>(&self, mut earlier: &'a [Entry], mut after: &'a [Entry], pending: ToolStatus) -> (Vec<Round>, bool) {
        /// No round is shorter as JSON.
        const LEAST_SIZE: usize = 58;

        let mut rounds = Vec::new();
        let mut whole = true;
        let mut size = 0;
        // Words that no call answered: before an interrupt, or kept through a compaction.
        let mut left_over: Vec<&Entry> = after.iter().collect();
        left_over.retain(|entry| entry.words().iter().any(|said| !self.request().contains(said)));
        for entry in left_over.into_iter().rev() {
            whole &= !entry.holds_secret();
            rounds
                .extend((!entry.holds_secret()).then(|| round(None, entry.words(), RoundStatus::Unknown, Vec::new())));
        }
        while size <= STATE_BUDGET {
            let (rest, output) = split_tail(earlier, is_output);
            let (rest, input) = split_tail(rest, |entry| entry.item.output_key().is_none());
            if output.is_empty() {
                break;
            }
            if input.iter().chain(output).any(Entry::holds_secret) {
                whole = false;
            } else {
                let round = self.round(input, output, after, pending);
                let texts = round.user.iter().chain(round.steps.iter().flatten()).filter_map(Content::as_text);
                size += LEAST_SIZE + texts.map(str::len).sum::<usize>();
                rounds.push(round);
            }
            (earlier, after) = (rest, input);
        }
        rounds.reverse();
        (rounds, whole && earlier.is_empty())
    }

    fn round(&self, input: &[Entry], output: &[Entry], after: &[Entry], pending: ToolStatus) -> Round {
        let mut step = Vec::new();
        for entry in output {
            match &entry.item {
                Item::Assistant { text, .. } if !text.is_empty() => step.push(Content::Text { text: text.clone() }),
                Item::ToolCall { key, names, .. } => {
                    let status = result(*key, after).unwrap_or(pending);
                    step.extend(names.iter().map(|name| Content::ToolActivity { tool: name.clone(), status }));
                }
                _ => {}
            }
        }
        let author = output.iter().rev().find_map(|entry| self.authors.get(&entry.item.output_key()?));
        let status = match author {
            _ if after.iter().any(|entry| entry.item == Item::TurnAborted) => RoundStatus::Interrupted,
            Some(author) => author.status,
            None => RoundStatus::Unknown,
        };
        round(author.map(|author| author.pair.to_string()), input.iter().flat_map(spoken).collect(), status, vec![step])
    }
}

fn round(branch_id: Option<String>, user: Vec<Content>, status: RoundStatus, steps: Vec<Vec<Content>>) -> Round {
    Round { branch_id, executed_branch_id: None, user, status, steps }
}

/// An item of a kind that we do not know is taken to be part of the answer that it stands in.
fn is_output(entry: &Entry) -> bool {
    entry.item.output_key().is_some() || entry.item == Item::Other
}

fn split_tail(entries: &[Entry], in_tail: impl Fn(&Entry) -> bool) -> (&[Entry], &[Entry]) {
    entries.split_at(entries.iter().rposition(|entry| !in_tail(entry)).map_or(0, |index| index + 1))
}

fn spoken(entry: &Entry) -> Vec<Content> {
    match &entry.item {
        Item::Correction(correction) => vec![Content::text(&correction.to_string())],
        _ => entry.words(),
    }
}

/// A script can send notes under its call's id, which have no status, before or after its result.
fn result(call: OutputKey, after: &[Entry]) -> Option<ToolStatus> {
    let statuses = after.iter().filter_map(|entry| match entry.item {
        Item::ToolOutput { key, status, .. } if key == call => Some(status),
        _ => None,
    });
    statuses.min_by_key(|status| *status == ToolStatus::Unknown)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::codex::items::RawItem;
    use crate::routing::transcript::tests::{COMPACTION, assistant, user};
    use crate::terms::Pair;

    const KEY: &str = "AKIAABCDEFGHIJKLMNOP";

    fn state(input: &[String]) -> Result<State, Reason> {
        let mut transcript = Transcript::default();
        transcript.call("t", input);
        transcript.state(IndexMap::new(), View::PLAIN)
    }

    #[test]
    fn a_state_asked_ahead_equals_the_real_one() {
        let call = json!({"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "tools.exec_command({cmd:'ARGUMENT'})"});
        let result = json!({"type": "custom_tool_call_output", "call_id": "c", "output": "Script failed\nOUTPUT"});
        let developer = json!({"role": "developer", "content": "INSTRUCTIONS"});
        let mut input = vec![developer.to_string(), user("fix it")];
        let mut transcript = Transcript::default();
        transcript.call("t", &input);
        for output in [assistant("Looking."), call.to_string()] {
            transcript.push(RawItem::new(&output), Some(&Pair::typed("sol/high").unwrap()));
            input.push(output);
        }
        transcript.settle(RoundStatus::Completed, None);
        let ahead = transcript.state(IndexMap::new(), View { pending: ToolStatus::Failed, ..View::PLAIN }).unwrap();

        let forecasts = [ToolStatus::Failed, ToolStatus::Completed].map(|status| transcript.forecast(status));
        input.push(result.to_string());
        transcript.call("t", &input);
        assert_eq!(forecasts.map(|forecast| transcript.fulfils(forecast)), [true, false]);
        assert_eq!(transcript.state(IndexMap::new(), View::PLAIN).unwrap(), ahead);
        let said = json!([{"kind": "text", "text": "fix it"}]);
        let steps = json!([[{"kind": "text", "text": "Looking."}, {"kind": "tool_activity", "tool": "exec_command", "status": "failed"}]]);
        let expected = json!({
            "branches": {}, "latest_user": said, "history_partial": false, "assessment_from": null,
            "visible_conversation": [{"branch_id": "sol/high", "user": said, "status": "completed", "steps": steps}],
        });
        assert_eq!(json!(ahead), expected);

        input.push(user("wait"));
        transcript.call("t", &input);
        assert!(!transcript.fulfils(forecasts[0]));
    }

    #[test]
    fn a_request_that_cannot_be_shown_whole_is_not_shown() {
        assert_eq!(state(&[user(&format!("use {KEY}"))]), Err(Reason::PrivacyRefusal));
        assert_eq!(state(&[user(&"x".repeat(STATE_BUDGET - 50))]), Err(Reason::StateTooLarge));
        assert_eq!(state(&[assistant("hello")]), Err(Reason::NoRequest));
    }

    #[test]
    fn a_secret_drops_its_round_alone() {
        let state = state(&[user("a"), assistant("b"), user("c"), assistant(KEY), user(KEY), user("go on")]).unwrap();
        assert!(state.history_partial && !json!(state).to_string().contains(KEY));
        assert_eq!(
            state.visible_conversation.iter().map(|round| &round.user[..]).collect::<Vec<_>>(),
            [[Content::text("a")]]
        );
    }

    #[test]
    fn continue_after_a_compaction_keeps_the_request_before_it() {
        let state = state(&[user("port the parser"), COMPACTION.into(), user("continue")]).unwrap();
        assert!(state.history_partial);
        assert_eq!(state.visible_conversation[0].user, [Content::text("port the parser")]);
    }

    #[test]
    fn a_long_history_keeps_its_newest_rounds() {
        let mut input: Vec<_> = (0..2000).flat_map(|n| [user(&format!("q{n}")), assistant(&format!("a{n}"))]).collect();
        input.push(user("next"));
        let state = state(&input).unwrap();
        assert!(state.history_partial && (STATE_BUDGET - 200..=STATE_BUDGET).contains(&json!(state).to_string().len()));
        assert_eq!(state.visible_conversation.last().unwrap().user, [Content::text("q1999")]);
    }
}
