//! The request and the reply, and how their fields are read.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::object::{self, ObjectOnly};

/// Far more than fit in Jev's window. A body of nothing but branches would take thirteen times its size.
const MOST_BRANCHES: usize = 10_000;
/// In one round. A longer list would take tens of megabytes more while it grew.
const MOST_STEPS: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    /// Each option's id and description, in the order in which they are offered.
    #[serde(deserialize_with = "unique_keys")]
    pub branches: IndexMap<String, String>,
    pub latest_user: Vec<Content>,
    /// Oldest first.
    #[serde(deserialize_with = "object::each")]
    pub visible_conversation: Vec<Round>,
    pub history_partial: bool,
    /// Where the stretch to be rated starts. It runs to the end.
    #[serde(deserialize_with = "Option::deserialize")]
    pub assessment_from: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Round {
    #[serde(deserialize_with = "Option::deserialize")]
    pub branch_id: Option<String>,
    #[serde(default, deserialize_with = "never_null", skip_serializing_if = "Option::is_none")]
    pub executed_branch_id: Option<String>,
    pub user: Vec<Content>,
    pub status: RoundStatus,
    /// One list for each model request.
    #[serde(deserialize_with = "compact_steps")]
    pub steps: Vec<Vec<Content>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", try_from = "ObjectOnly<ContentFields>")]
pub enum Content {
    Text {
        text: Arc<str>,
    },
    Unavailable {
        source_kind: String,
    },
    /// Allowed in steps only.
    ToolActivity {
        tool: String,
        status: ToolStatus,
    },
}

/// To read a tagged enum, serde would first hold all that the object contains, at up to sixteen times its size.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoundStatus {
    Completed,
    Failed,
    Interrupted,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Completed,
    Failed,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    pub branch_id: String,
    #[serde(default, deserialize_with = "valid_assessment", skip_serializing_if = "Option::is_none")]
    pub assessment: Option<Assessment>,
}

/// How competent the past stretch of work was, from 0 to 1. Never a model's confidence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub score: f64,
    /// Some of the stretch was not shown.
    pub partial: bool,
}

/// How many milliseconds the client will wait for its decision, if it says.
pub const DEADLINE_HEADER: &str = "x-deadline-ms";

/// No reply in this protocol, or from Jev, is longer.
pub const REPLY_LIMIT: usize = 64 << 10;

fn unique_keys<'de, D: Deserializer<'de>>(source: D) -> Result<IndexMap<String, String>, D::Error> {
    struct Branches;

    impl<'de> Visitor<'de> for Branches {
        type Value = IndexMap<String, String>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object of branch descriptions")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut branches = IndexMap::new();
            while let Some((id, description)) = entries.next_entry()? {
                if branches.insert(id, description).is_some() {
                    return Err(A::Error::custom("duplicate branch id"));
                }
                if branches.len() > MOST_BRANCHES {
                    return Err(A::Error::custom("too many branches"));
                }
            }
            Ok(branches)
        }
    }

    source.deserialize_map(Branches)
}

/// With no spare room in any list, which for short steps would be most of what they take.
fn compact_steps<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Vec<Content>>, D::Error> {
    struct Steps;

    impl<'de> Visitor<'de> for Steps {
        type Value = Vec<Vec<Content>>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a list of steps")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let mut steps = Vec::new();
            while let Some(mut step) = list.next_element::<Vec<Content>>()? {
                if steps.len() == MOST_STEPS {
                    return Err(A::Error::custom("too many steps in one round"));
                }
                step.shrink_to_fit();
                steps.push(step);
            }
            steps.shrink_to_fit();
            Ok(steps)
        }
    }

    source.deserialize_seq(Steps)
}

fn never_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(source: D) -> Result<Option<T>, D::Error> {
    T::deserialize(source).map(Some)
}

/// A bad assessment is dropped alone; the choice beside it stands.
fn valid_assessment<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Assessment>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Offered {
        Readable(Assessment),
        Other(IgnoredAny),
    }

    Ok(match Offered::deserialize(source)? {
        Offered::Readable(assessment) if (0.0..=1.0).contains(&assessment.score) => Some(assessment),
        _ => None,
    })
}
