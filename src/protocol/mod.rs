//! The five-field decision protocol: all that Jev may see. Imports nothing of ours.

mod strict;
mod trim;

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use trim::{Fitted, STATE_BUDGET};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    /// Each option's id and description, in the order in which they are offered.
    #[serde(deserialize_with = "strict::unique_keys")]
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
    #[serde(default, deserialize_with = "strict::never_null", skip_serializing_if = "Option::is_none")]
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
    #[serde(default, deserialize_with = "strict::valid_assessment", skip_serializing_if = "Option::is_none")]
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
