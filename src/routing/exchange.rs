//! What was said just before a request. Without it, "yes" or "continue" says nothing of the work.

use std::sync::Arc;

use super::privacy;
use crate::protocol::{Content, Round, RoundStatus, STATE_BUDGET, State};

/// More than one, because the request before may have been a "continue" too.
const REQUESTS_KEPT: usize = 3;
const REQUEST_BYTES: usize = 1_200;
const ANSWER_BYTES: usize = 2_400;

#[derive(Clone, Debug, Default)]
pub struct Exchange {
    requests: Vec<Content>,
    answer: Option<Arc<str>>,
    /// Both, shortened. Absent if there is nothing that Jev may see.
    round: Option<Round>,
}

impl Exchange {
    pub fn new(mut earlier_words: Vec<Content>, answer: Option<Arc<str>>) -> Self {
        earlier_words.retain(|said| said.as_text().is_some());
        let requests = earlier_words.split_off(earlier_words.len().saturating_sub(REQUESTS_KEPT));
        let mut exchange = Self { requests, answer, round: None };
        if exchange.texts().next().is_some() && !exchange.texts().any(privacy::holds_secret) {
            let requests = exchange.requests.iter().filter_map(Content::as_text);
            exchange.round = Some(Round {
                branch_id: None,
                executed_branch_id: None,
                user: requests.map(|text| shortened(text, REQUEST_BYTES)).collect(),
                status: RoundStatus::Unknown,
                steps: exchange.answer.iter().map(|text| vec![shortened(text, ANSWER_BYTES)]).collect(),
            });
        }
        exchange
    }

    /// The assistant's last words before the request, which may be what the user has agreed to.
    pub fn answer(&self) -> Option<Arc<str>> {
        self.answer.clone()
    }

    /// The state, with the exchange as its first round if trimming or a compaction has taken any of it.
    pub fn kept_in(&self, state: State) -> State {
        let is_shown = |text: &str| {
            let rounds = state.visible_conversation.iter();
            let mut shown = rounds.flat_map(|round| round.user.iter().chain(round.steps.iter().flatten()));
            shown.any(|content| content.as_text() == Some(text))
        };
        let Some(round) = &self.round else { return state };
        if self.texts().all(is_shown) {
            return state;
        }
        // A comma, and a digit more in the index.
        let room = serde_json::to_vec(round).map_or(STATE_BUDGET, |json| json.len() + 2);
        let Some(fitted) = state.clone().fit(STATE_BUDGET.saturating_sub(room)) else { return state };
        let mut state = fitted.state;
        state.visible_conversation.insert(0, round.clone());
        state.assessment_from = state.assessment_from.map(|index| index + 1);
        state.history_partial = true;
        state
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.requests.iter().filter_map(Content::as_text).chain(self.answer.as_deref())
    }
}

/// Keeps both ends: a proposal tends to open with its subject and close with its question.
fn shortened(text: &str, most_bytes: usize) -> Content {
    if text.len() <= most_bytes {
        return Content::text(text);
    }
    let opening = &text[..text.floor_char_boundary(most_bytes / 2)];
    let closing = &text[text.ceil_char_boundary(text.len() - most_bytes / 2)..];
    Content::text(&format!("{opening} […] {closing}"))
}
