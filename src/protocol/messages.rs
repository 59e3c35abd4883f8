//! The request and the reply, and how their fields are read.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    /// Each option's id and description, in the order in which they are offered.
    #[serde(deserialize_with = "unique_keys")]
    pub branches: IndexMap<String, String>,
    pub latest_user: Vec<Content>,
    /// Oldest first.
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
    pub steps: Vec<Vec<Content>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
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
            }
            Ok(branches)
        }
    }

    source.deserialize_map(Branches)
}

fn never_null<'de, D: Deserializer<'de>>(source: D) -> Result<Option<String>, D::Error> {
    String::deserialize(source).map(Some)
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
