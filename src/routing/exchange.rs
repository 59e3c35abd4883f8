//! What was said just before a request. Without it, "yes" or "continue" says nothing of the work.

use std::sync::Arc;

use super::disclosure::{DisclosureFilter, Said};
use crate::terms::protocol::{Content, Round, RoundStatus, STATE_BUDGET, State};
use crate::terms::secrets;

/// How many pieces of earlier requests are kept; one message may have several. It takes more than one, because the
/// request before may have been a "continue" too.
const PIECES_KEPT: usize = 3;
/// The size to which each earlier request is shortened.
const REQUEST_BYTES: usize = 1_200;
/// The size to which the assistant's answer is shortened.
const ANSWER_BYTES: usize = 2_400;
const GAP: &str = " […] ";

/// The user's last few requests before the current one, and the assistant's last answer to them.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    requests: Vec<Said>,
    answer: Option<Arc<str>>,
}

impl Exchange {
    pub fn new(mut earlier_words: Vec<Said>, answer: Option<Arc<str>>) -> Self {
        earlier_words.retain(|said| said.whole().as_text().is_some());
        let requests = earlier_words.split_off(earlier_words.len().saturating_sub(PIECES_KEPT));
        Self { requests, answer }
    }

    /// The assistant's last words before the request, which may be what the user has agreed to.
    pub fn answer(&self) -> Option<Arc<str>> {
        self.answer.clone()
    }

    /// The state with this exchange put in as its first round, if trimming or a compaction has taken any of it out. An
    /// exchange that holds a secret is not put in.
    pub fn kept_in(&self, state: State, filter: &DisclosureFilter<'_>) -> State {
        let requests = filter.shown(&self.requests);
        let answer = filter.shown(&self.answer.clone().map(Said::Assistant));
        let texts = || requests.iter().chain(&answer).filter_map(Content::as_text);
        let is_shown = |text: &str| {
            let rounds = state.visible_conversation.iter();
            let mut shown = rounds.flat_map(|round| round.user.iter().chain(round.steps.iter().flatten()));
            shown.any(|content| content.as_text() == Some(text))
        };
        if texts().all(is_shown) || texts().any(secrets::holds_secret) {
            return state;
        }
        let round = Round {
            branch_id: None,
            executed_branch_id: None,
            user: self.requests.iter().filter_map(|said| shortened(&filter.shown([said]), REQUEST_BYTES)).collect(),
            status: RoundStatus::Unknown,
            steps: shortened(&answer, ANSWER_BYTES).map(|answer| vec![answer]).into_iter().collect(),
        };
        // The round takes its own size, a comma, and perhaps a digit more in `assessment_from`.
        let round_size = serde_json::to_vec(&round).map_or(STATE_BUDGET, |json| json.len() + 2);
        let Some(fitted) = state.clone().fit(STATE_BUDGET.saturating_sub(round_size)) else { return state };
        let mut state = fitted.state;
        state.visible_conversation.insert(0, round);
        state.assessment_from = state.assessment_from.map(|index| index + 1);
        state.history_partial = true;
        state
    }
}

/// A message as one text of about this size. It keeps both ends, because a proposal tends to open with its subject and
/// close with its question.
fn shortened(parts: &[Content], most_bytes: usize) -> Option<Content> {
    let text = parts.iter().filter_map(Content::as_text).collect::<Vec<_>>().join(GAP);
    if text.len() <= most_bytes {
        return (!text.is_empty()).then(|| Content::text(&text));
    }
    let opening = &text[..text.floor_char_boundary(most_bytes / 2)];
    let closing = &text[text.ceil_char_boundary(text.len() - most_bytes / 2)..];
    Some(Content::text(&format!("{opening}{GAP}{closing}")))
}
