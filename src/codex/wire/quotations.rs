//! The agent's words, where Codex puts them inside a message of the user's.

use serde::Deserialize;

/// How older versions open a thread for a plan that was accepted with a cleared context.
const PLAN: &str = "A previous agent produced the plan below";
const REPLY: (&str, &str) = ("<send_user_message_question_reply>", "</send_user_message_question_reply>");

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Quotation {
    #[serde(rename = "question")]
    pub agents: String,
    #[serde(rename = "answer")]
    pub users: String,
}

/// `None` for a message that is all the user's.
pub fn quotations_in(text: &str) -> Option<Vec<Quotation>> {
    let text = text.trim();
    let all_the_agents = || vec![Quotation { agents: text.into(), ..Quotation::default() }];
    if text.starts_with(PLAN) {
        return Some(all_the_agents());
    }
    let replies = text.strip_prefix(REPLY.0)?.trim_end_matches(REPLY.1);
    Some(serde_json::from_str(replies).unwrap_or_else(|_| all_the_agents()))
}
