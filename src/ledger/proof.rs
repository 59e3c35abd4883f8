//! The stored result of `route-codex prove`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::platform::home::Home;
use crate::platform::{files, token};
use crate::terms::{AccountDigest, Pair, SignIn};

/// What a proof was made for.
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

    pub policy_version: Option<u32>,
    pub made_at: Timestamp,
    pub standing: ProofStanding,
    pub checks: Vec<ProofCheck>,
    pub switches: Vec<Switch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ProofStanding {
    Unproven,
    Proven,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProofCheck {
    pub check: String,
    pub result: ProofOutcome,
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum ProofOutcome {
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
    /// By its own proof, or else by the newest that bears on it: the pairs on offer change with our defaults
    /// and with the host, though the user has changed no setting of ours.
    pub fn standing(&self, home: &Home) -> ProofStanding {
        let others = || {
            let files = std::fs::read_dir(home.proofs()).into_iter().flatten().flatten();
            self.inherited(files.filter_map(|file| Proof::read(&file.path())))
        };
        let own = Proof::read(&self.file(home)).map(|proof| proof.standing);
        own.filter(|standing| *standing != ProofStanding::Unproven).unwrap_or_else(others)
    }

    /// Whether a real run has switched models on this account. That is no proof, but it leaves little to warn of.
    pub fn has_switched(&self, home: &Home, account: Option<&AccountDigest>) -> bool {
        self.mark_of_a_switch(home, account).exists()
    }

    pub fn note_a_switch(&self, home: &Home, account: Option<&AccountDigest>) -> Result<()> {
        if self.has_switched(home, account) {
            Ok(())
        } else {
            files::write_private(&self.mark_of_a_switch(home, account), "")
        }
    }

    fn mark_of_a_switch(&self, home: &Home, account: Option<&AccountDigest>) -> PathBuf {
        let digest =
            token::sha256_hex(format!("{} {} {:?}", self.sign_in, self.upstream, account.map(|account| &account.0)));
        home.proofs().join(format!("{}.switched", &digest[..16]))
    }

    fn inherited(&self, proofs: impl Iterator<Item = Proof>) -> ProofStanding {
        let newest = proofs.filter(|proof| proof.bears_on(self)).max_by_key(|proof| proof.made_at);
        newest.map_or(ProofStanding::Unproven, |proof| proof.standing)
    }

    fn file(&self, home: &Home) -> PathBuf {
        let digest = token::sha256_hex(serde_json::to_vec(self).unwrap_or_default());
        home.proofs().join(format!("{}.json", &digest[..16]))
    }
}

impl Proof {
    /// An undecided proof does not replace a decided one: only a pass lifts a failure.
    pub fn store(&self, home: &Home) -> Result<()> {
        if self.standing == ProofStanding::Unproven && self.subject.standing(home) != ProofStanding::Unproven {
            return Ok(());
        }
        files::write_private(&self.subject.file(home), serde_json::to_vec_pretty(self)?)
    }

    /// A proof that cannot be read proves nothing.
    fn read(file: &Path) -> Option<Self> {
        serde_json::from_str(&files::read_text(file).ok()?).ok()
    }

    /// A failure does if any of its models is on offer, and a pass if it tried them all, at whatever effort.
    fn bears_on(&self, subject: &Subject) -> bool {
        let Subject { codex_version, sign_in, upstream, pairs: tried } = &self.subject;
        if (codex_version, sign_in, upstream) != (&subject.codex_version, &subject.sign_in, &subject.upstream) {
            return false;
        }
        let tried_its_model = |pair: &Pair| tried.iter().any(|other| other.model == pair.model);
        match self.standing {
            ProofStanding::Unproven => false,
            ProofStanding::Failed => subject.pairs.iter().any(tried_its_model),
            ProofStanding::Proven => subject.pairs.iter().all(tried_its_model),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ProofStanding::{Failed, Proven, Unproven};
    use super::*;

    const FIRST_DEFAULTS: &str = "luna/medium terra/medium sol/high";
    const DEFAULTS: &str = "luna/medium terra/medium sol/low sol/high";

    fn subject(pairs: &str) -> Subject {
        let pairs = pairs.split(' ').map(|text| Pair::typed(text).unwrap()).collect();
        Subject { codex_version: "1".into(), sign_in: SignIn::ApiKey, upstream: "u".into(), pairs }
    }

    fn proof(pairs: &str, policy_version: Option<u32>, standing: ProofStanding, second: i64) -> Proof {
        let made_at = Timestamp::from_second(second).unwrap();
        Proof {
            schema: 1,
            subject: subject(pairs),
            policy_version,
            made_at,
            standing,
            checks: vec![],
            switches: vec![],
        }
    }

    #[test]
    fn a_proof_of_other_pairs_counts_as_far_as_it_bears_on_these() {
        for (tried, policy, result, offered, expected) in [
            (FIRST_DEFAULTS, None, Failed, DEFAULTS, Failed),
            (FIRST_DEFAULTS, None, Failed, "luna/medium terra/low", Failed),
            (FIRST_DEFAULTS, None, Failed, "astra/low", Unproven),
            (FIRST_DEFAULTS, None, Proven, DEFAULTS, Proven),
            (FIRST_DEFAULTS, None, Proven, "luna/medium terra/low", Proven),
            (FIRST_DEFAULTS, None, Proven, "luna/medium astra/low", Unproven),
            (DEFAULTS, Some(2), Proven, "luna/medium sol/low", Proven),
            (DEFAULTS, Some(2), Proven, "luna/low sol/low", Proven),
            (DEFAULTS, Some(2), Failed, "luna/medium terra/low", Failed),
        ] {
            let stored = [proof(tried, policy, result, 0)];
            assert_eq!(subject(offered).inherited(stored.clone().into_iter()), expected, "{tried} for {offered}");
            let elsewhere = Subject { upstream: "another".into(), ..subject(offered) };
            assert_eq!(elsewhere.inherited(stored.into_iter()), Unproven);
        }
    }

    #[test]
    fn the_newest_that_was_decided_counts() {
        for (older, newer, expected) in [(Failed, Proven, Proven), (Proven, Failed, Failed), (Failed, Unproven, Failed)]
        {
            let stored = [proof(DEFAULTS, Some(2), newer, 2), proof(FIRST_DEFAULTS, None, older, 1)];
            assert_eq!(subject("luna/medium sol/low").inherited(stored.into_iter()), expected);
        }
    }
}
