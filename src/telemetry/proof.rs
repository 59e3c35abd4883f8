//! The stored result of `route-codex prove`.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::platform::home::Home;
use crate::platform::{files, token};
use crate::terms::{Pair, SignIn};

/// A proof holds for exactly this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub codex_version: String,
    pub sign_in: SignIn,
    pub upstream: String,
    /// Sorted.
    pub pairs: Vec<Pair>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    pub schema: u32,
    #[serde(flatten)]
    pub subject: Subject,
    pub made_at: Timestamp,
    pub standing: Standing,
    pub checks: Vec<Finding>,
    pub switches: Vec<Switch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Standing {
    Unproven,
    Proven,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub check: String,
    pub result: Outcome,
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Outcome {
    Pass,
    Fail,
    Unknown,
}

/// What one switch did to the cache and to earlier reasoning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switch {
    pub from: Pair,
    pub to: Pair,
    pub input_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub dropped_reasoning: Option<u32>,
}

impl Subject {
    /// A proof that cannot be read proves nothing.
    pub fn standing(&self, home: &Home) -> Standing {
        let stored = files::read_text(&self.file(home)).ok().and_then(|json| serde_json::from_str::<Proof>(&json).ok());
        stored.map_or(Standing::Unproven, |proof| proof.standing)
    }

    fn file(&self, home: &Home) -> PathBuf {
        let digest = token::sha256_hex(serde_json::to_vec(self).unwrap_or_default());
        home.proofs().join(format!("{}.json", &digest[..16]))
    }
}

impl Proof {
    /// An undecided proof does not replace a decided one: only a pass lifts a failure.
    pub fn store(&self, home: &Home) -> Result<()> {
        if self.standing == Standing::Unproven && self.subject.standing(home) != Standing::Unproven {
            return Ok(());
        }
        files::write_private(&self.subject.file(home), serde_json::to_vec_pretty(self)?)
    }
}
