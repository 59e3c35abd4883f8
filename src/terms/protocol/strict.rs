//! The protocol's rules that types alone do not express.

use std::io::Write;

use super::messages::{Content, State};
use super::object::ObjectOnly;

const ERROR_BYTES: usize = 500;

impl State {
    /// An error says what is wrong and where.
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let ObjectOnly::<Self>(state) = serde_json::from_slice(body).map_err(|error| start_of(&error))?;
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

/// serde's message can quote most of the body, at six times its size, so the whole is never copied.
fn start_of(error: &serde_json::Error) -> String {
    let mut start = std::io::Cursor::new([0; ERROR_BYTES]);
    let _ = write!(start, "{error}");
    String::from_utf8_lossy(&start.get_ref()[..start.position() as usize]).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_array_is_no_object_and_no_list_or_error_grows_without_bound() {
        let part = json!({"kind": "text", "text": "hi"});
        let round = json!({"branch_id": null, "user": [], "status": "failed", "steps": [[part]]});
        let sound = json!({
            "branches": {"a": "A"}, "latest_user": [part], "visible_conversation": [round],
            "history_partial": false, "assessment_from": null,
        });
        assert!(State::parse(sound.to_string().as_bytes()).is_ok());

        for (place, value, complaint) in [
            ("", json!([{"a": "A"}, [part], [], false, null]), "expected an object"),
            ("/visible_conversation/0", json!([null, "a", [], "failed", []]), "expected an object"),
            ("/latest_user/0", json!(["text", "hi"]), "expected an object"),
            ("/latest_user/0", json!({"kind": "text", "text": "hi", "tool": "a"}), "a part's kind"),
            ("/branches", (0..10_001).map(|id| (id.to_string(), "A")).collect(), "too many branches"),
            ("/visible_conversation/0/steps", Value::Array(vec![json!([]); 100_001]), "too many steps"),
            ("/history_partial", json!("x".repeat(10_000)), "invalid type"),
        ] {
            let mut spoilt = sound.clone();
            *spoilt.pointer_mut(place).unwrap() = value;
            let error = State::parse(spoilt.to_string().as_bytes()).unwrap_err();
            assert!(error.contains(complaint) && error.len() <= ERROR_BYTES, "{place}: {error}");
        }
    }
}
