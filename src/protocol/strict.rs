//! The protocol's rules that types alone do not express.

use super::messages::{Content, State};
use super::object::Object;

impl State {
    /// An error says what is wrong and where.
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let Object::<Self>(state) = serde_json::from_slice(body).map_err(|error| error.to_string())?;
        state.broken_rule().map_or(Ok(state), |rule| Err(rule.into()))
    }

    fn broken_rule(&self) -> Option<&'static str> {
        let rounds = &self.visible_conversation;
        let said = || self.latest_user.iter().chain(rounds.iter().flat_map(|round| &round.user));
        let done = rounds.iter().flat_map(|round| round.steps.iter().flatten());
        let unnamed = |content: &Content| match content {
            Content::Text { .. } => false,
            Content::Unavailable { source_kind: name } | Content::ToolActivity { tool: name, .. } => name.is_empty(),
        };
        let mut ids = rounds.iter().flat_map(|round| [&round.branch_id, &round.executed_branch_id]).flatten();
        let rules = [
            (self.branches.is_empty(), "branches must not be empty"),
            (
                self.branches.iter().any(|(id, description)| id.is_empty() || description.is_empty()),
                "a branch needs an id and a description",
            ),
            (self.latest_user.is_empty(), "latest_user must not be empty"),
            (said().any(|content| matches!(content, Content::ToolActivity { .. })), "tool_activity belongs in steps"),
            (said().chain(done).any(unnamed), "tool and source_kind must not be empty"),
            (ids.any(String::is_empty), "a round's branch id must not be empty"),
            (
                self.assessment_from.is_some_and(|index| index >= rounds.len()),
                "assessment_from must be null or the index of a round",
            ),
        ];
        rules.into_iter().find_map(|(broken, rule)| broken.then_some(rule))
    }
}
