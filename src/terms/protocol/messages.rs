//! Defines the protocol's request, [`State`], and its reply, [`Decision`], and the rules that a valid one keeps.
//!
//! serde lets an `Option` be either null or left out, but the protocol allows only one of the two. A field marked
//! `Option::deserialize` may be null and has to be present. One marked [`never_null`] is the reverse.

use std::io::Write;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use super::deserialize::{ObjectOnly, compact_steps, never_null, objects_only, unique_branches};

/// The optional header in which a client tells a decider service how many milliseconds it will wait for its decision.
pub const DEADLINE_HEADER: &str = "x-deadline-ms";

/// The most bytes that are read of a reply from Jev or a decider service. No valid reply is longer.
pub const REPLY_LIMIT: usize = 64 << 10;

/// The most bytes of a parse error that are reported.
const ERROR_LIMIT: usize = 500;

/// The five fields that a decision is made from: all that Jev is shown of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    /// The options to choose among: each one's id and description, in the order in which they are offered. The router's
    /// ids are pairs.
    #[serde(deserialize_with = "unique_branches")]
    pub branches: IndexMap<String, String>,
    /// The request that the decision is for. It is never empty, and never dropped to make the state fit.
    pub latest_user: Vec<Content>,
    /// What has happened so far, oldest first.
    #[serde(deserialize_with = "objects_only")]
    pub visible_conversation: Vec<Round>,
    /// Whether `visible_conversation` leaves out some of the history, as after a compaction or [`State::fit`].
    pub history_partial: bool,
    /// The index of the round at which the stretch of work to be rated starts. The stretch runs to the end. `None` asks
    /// for no [`Assessment`].
    #[serde(deserialize_with = "Option::deserialize")]
    pub assessment_from: Option<usize>,
}

impl State {
    /// Reads a request's body, and checks every rule of the protocol. An error says what is wrong and where.
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let ObjectOnly::<Self>(state) = serde_json::from_slice(body).map_err(|error| truncated_message(&error))?;
        match state.broken_rule() {
            Some(rule) => Err(rule.into()),
            None => Ok(state),
        }
    }

    /// Returns the first rule that this state breaks, among those that its types do not express.
    fn broken_rule(&self) -> Option<&'static str> {
        let rounds = &self.visible_conversation;
        let from_user = || self.latest_user.iter().chain(rounds.iter().flat_map(|round| &round.user));
        let from_assistant = rounds.iter().flat_map(|round| round.steps.iter().flatten());
        let is_unnamed = |content: &Content| match content {
            Content::Text { .. } => false,
            Content::Unavailable { source_kind: name } | Content::ToolActivity { tool: name, .. } => name.is_empty(),
        };
        let mut ids = rounds.iter().flat_map(|round| [&round.branch_id, &round.executed_branch_id]).flatten();

        if self.branches.is_empty() {
            Some("branches must not be empty")
        } else if self.branches.iter().any(|(id, description)| id.is_empty() || description.is_empty()) {
            Some("a branch needs an id and a description")
        } else if self.latest_user.is_empty() {
            Some("latest_user must not be empty")
        } else if from_user().any(|content| matches!(content, Content::ToolActivity { .. })) {
            Some("tool_activity belongs in steps")
        } else if from_user().chain(from_assistant).any(is_unnamed) {
            Some("tool and source_kind must not be empty")
        } else if ids.any(String::is_empty) {
            Some("a round's branch id must not be empty")
        } else if self.assessment_from.is_some_and(|index| index >= rounds.len()) {
            Some("assessment_from must be null or the index of a round")
        } else {
            None
        }
    }
}

/// A piece of the past conversation: what the user said, if anything, and what the assistant did next on one branch.
///
/// The router makes a round of each model call, so a turn is usually many rounds. Another client may put several calls
/// in one round, each as one of its [`steps`](Self::steps).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Round {
    /// The branch that was chosen for this round, if that is known.
    #[serde(deserialize_with = "Option::deserialize")]
    pub branch_id: Option<String>,
    /// The branch that really ran, for a client that tells it apart from the chosen one. The router never sets it.
    #[serde(default, deserialize_with = "never_null", skip_serializing_if = "Option::is_none")]
    pub executed_branch_id: Option<String>,
    /// What the user said to open the round. It is empty if the assistant simply went on.
    pub user: Vec<Content>,
    pub status: RoundStatus,
    /// What the assistant said and did, with one list for each model request.
    #[serde(deserialize_with = "compact_steps")]
    pub steps: Vec<Vec<Content>>,
}

/// One part of what the user or the assistant contributed to the conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", try_from = "ObjectOnly<ContentFields>")]
pub enum Content {
    /// Words that the user or the assistant wrote.
    Text { text: Arc<str> },
    /// A placeholder for something that is not shown, such as an image. `source_kind` says what it was.
    Unavailable { source_kind: String },
    /// A tool's name and how its call ended, without its arguments or output. It is allowed only in [`Round::steps`].
    ToolActivity { tool: String, status: ToolStatus },
}

impl Content {
    pub fn text(text: &str) -> Self {
        Self::Text { text: text.into() }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            _ => None,
        }
    }
}

/// The fields of every kind of [`Content`], through which one is read. To read a tagged enum directly, serde would
/// first buffer all that the object contains, at up to sixteen times its size.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ContentFields {
    kind: String,
    #[serde(default, deserialize_with = "never_null")]
    text: Option<Arc<str>>,
    #[serde(default, deserialize_with = "never_null")]
    source_kind: Option<String>,
    #[serde(default, deserialize_with = "never_null")]
    tool: Option<String>,
    #[serde(default, deserialize_with = "never_null")]
    status: Option<ToolStatus>,
}

impl TryFrom<ObjectOnly<ContentFields>> for Content {
    type Error = &'static str;

    fn try_from(ObjectOnly(fields): ObjectOnly<ContentFields>) -> Result<Self, Self::Error> {
        match (fields.kind.as_str(), fields.text, fields.source_kind, fields.tool, fields.status) {
            ("text", Some(text), None, None, None) => Ok(Self::Text { text }),
            ("unavailable", None, Some(source_kind), None, None) => Ok(Self::Unavailable { source_kind }),
            ("tool_activity", None, None, Some(tool), Some(status)) => Ok(Self::ToolActivity { tool, status }),
            _ => Err(
                "a part's kind is text (with text), unavailable (with source_kind) or tool_activity (with tool and status)",
            ),
        }
    }
}

/// How a [`Round`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoundStatus {
    Completed,
    Failed,
    Interrupted,
    Unknown,
}

/// How a tool call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Completed,
    Failed,
    Unknown,
}

/// A decider service's reply to a [`State`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// The id of the option that was chosen among [`State::branches`].
    pub branch_id: String,
    /// The rating of past work, if one was asked for and a usable one was given.
    #[serde(default, deserialize_with = "valid_assessment", skip_serializing_if = "Option::is_none")]
    pub assessment: Option<Assessment>,
}

/// A decider service's rating of how well the assistant worked, from the round at [`State::assessment_from`] to the
/// end. The router records it for reports. It rates past work, and says nothing of how sure the [`Decision`] is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    /// How competent the work was, from 0 to 1.
    pub score: f64,
    /// Whether some of the stretch was not shown to the rater.
    pub partial: bool,
}

/// Reads an assessment, and gives `None` for one that is malformed or out of range, so that the choice beside it still
/// stands.
fn valid_assessment<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Assessment>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum MaybeAssessment {
        Readable(Assessment),
        Other(IgnoredAny),
    }

    Ok(match MaybeAssessment::deserialize(source)? {
        MaybeAssessment::Readable(assessment) if (0.0..=1.0).contains(&assessment.score) => Some(assessment),
        _ => None,
    })
}

/// Returns the first [`ERROR_LIMIT`] bytes of an error's message. serde's message can quote most of the body, at six
/// times its size, so the whole is never copied.
fn truncated_message(error: &serde_json::Error) -> String {
    let mut start = std::io::Cursor::new([0; ERROR_LIMIT]);
    // The write fails when the buffer is full, which is how the message is cut.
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
        State::parse(sound.to_string().as_bytes()).expect("the unspoilt state is valid");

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
            assert!(error.contains(complaint), "{place}: {error}");
            assert!(error.len() <= ERROR_LIMIT, "{place}: {error}");
        }
    }
}
