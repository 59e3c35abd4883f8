//! Finds the agent's words where Codex puts them inside a message of the user's.

use serde::Deserialize;

/// The text with which older versions open a new thread for a plan that was accepted with a cleared context.
const PLAN_OPENING: &str = "A previous agent produced the plan below";
/// The tags around the user's replies to questions that the agent asked.
const REPLY_TAGS: (&str, &str) = ("<send_user_message_question_reply>", "</send_user_message_question_reply>");

/// Words of the agent's that a user's message quotes, with the user's answer to them.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Quotation {
    /// The agent's question or plan.
    #[serde(rename = "question")]
    pub by_agent: String,
    /// The user's answer, which is empty for a plan.
    #[serde(rename = "answer")]
    pub by_user: String,
}

/// Splits a message into what the agent wrote and what the user did. `None` for a message that is all the user's.
/// Replies that cannot be parsed count wholly as the agent's.
pub fn quotations_in(text: &str) -> Option<Vec<Quotation>> {
    let text = text.trim();
    let all_the_agents = || vec![Quotation { by_agent: text.into(), ..Quotation::default() }];
    if text.starts_with(PLAN_OPENING) {
        return Some(all_the_agents());
    }
    let replies = text.strip_prefix(REPLY_TAGS.0)?.trim_end_matches(REPLY_TAGS.1);
    Some(serde_json::from_str(replies).unwrap_or_else(|_| all_the_agents()))
}
