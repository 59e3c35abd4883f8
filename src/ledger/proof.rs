//! The results of `route-codex prove`, which tests whether switching models works on a setup. Each is kept as a JSON
//! file in our home, and a launch looks up the [`ProofStanding`] of its own setup.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::platform::home::Home;
use crate::platform::{files, token};
use crate::terms::{AccountDigest, Pair, SignIn};

/// The setup that a proof was made for. The proof's file is named by a digest of this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProofSubject {
    pub codex_version: String,
    pub sign_in: SignIn,
    pub upstream: String,
    /// The pairs in use, sorted so that their order does not change the digest.
    pub pairs: Vec<Pair>,
}

/// The stored result of one `route-codex prove`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    pub schema: u32,
    #[serde(flatten)]
    pub subject: ProofSubject,
    /// The version of our routing rules when the proof was made, if it was recorded. It does not affect the standing.
    pub policy_version: Option<u32>,
    pub made_at: Timestamp,
    pub standing: ProofStanding,
    pub checks: Vec<ProofCheck>,
    pub switches: Vec<Switch>,
}

/// Whether switching models has been shown to work on a setup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ProofStanding {
    /// No proof applies, or the proof could not decide.
    Unproven,
    /// Every required check passed, and no check failed.
    Proven,
    /// Some check failed.
    Failed,
}

/// One thing that `prove` checked, with its result and what was observed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProofCheck {
    pub check: String,
    pub result: ProofOutcome,
    pub evidence: String,
}

/// The result of one [`ProofCheck`]. The result of a whole proof is its [`ProofStanding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum ProofOutcome {
    Pass,
    Fail,
    Unknown,
}

/// What one switch of pair during a proof did to the cache and to earlier reasoning. The counts are those of the first
/// call after the switch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switch {
    pub from: Pair,
    pub to: Pair,
    pub input_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub dropped_reasoning: Option<u32>,
}

impl ProofSubject {
    /// The standing of this setup: that of its own proof if that was decided, or else that of the newest proof that
    /// [applies](Proof::applies_to) to it.
    ///
    /// Other proofs count because the pairs on offer change with our defaults and with the host, even when the user has
    /// changed no setting of ours.
    pub fn standing(&self, home: &Home) -> ProofStanding {
        if let Some(own) = Proof::read(&self.proof_file(home))
            && own.standing != ProofStanding::Unproven
        {
            return own.standing;
        }
        // The folder does not exist until something has been stored in it.
        let files = std::fs::read_dir(home.proofs()).into_iter().flatten().flatten();
        self.inherited_standing(files.filter_map(|file| Proof::read(&file.path())))
    }

    /// Whether a real run has switched models on this account. That is no proof, but it leaves little to warn of.
    pub fn has_switched(&self, home: &Home, account: Option<&AccountDigest>) -> bool {
        self.switch_marker_file(home, account).exists()
    }

    /// Remembers that a real run has switched models on this account, for [`Self::has_switched`].
    pub fn note_a_switch(&self, home: &Home, account: Option<&AccountDigest>) -> Result<()> {
        if self.has_switched(home, account) {
            return Ok(());
        }
        files::write_private(&self.switch_marker_file(home, account), "")
    }

    /// The empty file that exists once a switch has worked with this sign-in, upstream and account.
    fn switch_marker_file(&self, home: &Home, account: Option<&AccountDigest>) -> PathBuf {
        let digest =
            token::sha256_hex(format!("{} {} {:?}", self.sign_in, self.upstream, account.map(|account| &account.0)));
        home.proofs().join(format!("{}.switched", &digest[..16]))
    }

    /// The standing of the newest of these proofs that applies to this setup.
    fn inherited_standing(&self, proofs: impl Iterator<Item = Proof>) -> ProofStanding {
        let newest = proofs.filter(|proof| proof.applies_to(self)).max_by_key(|proof| proof.made_at);
        newest.map_or(ProofStanding::Unproven, |proof| proof.standing)
    }

    fn proof_file(&self, home: &Home) -> PathBuf {
        let digest = token::sha256_hex(serde_json::to_vec(self).unwrap_or_default());
        home.proofs().join(format!("{}.json", &digest[..16]))
    }
}

impl Proof {
    /// Writes the proof to its file. An undecided proof does not replace a decided one, so only a pass lifts a failure.
    pub fn store(&self, home: &Home) -> Result<()> {
        if self.standing == ProofStanding::Unproven && self.subject.standing(home) != ProofStanding::Unproven {
            return Ok(());
        }
        files::write_private(&self.subject.proof_file(home), serde_json::to_vec_pretty(self)?)
    }

    /// Reads a proof, or gives `None` if the file is missing or holds none. A proof that cannot be read proves nothing.
    fn read(file: &Path) -> Option<Self> {
        serde_json::from_str(&files::read_text(file).ok()?).ok()
    }

    /// Whether this proof decides the standing of another setup.
    ///
    /// The version of Codex, the sign-in and the upstream must be the same. A failed proof then applies if any model
    /// that it tried is on offer, and a passed proof if it tried every model on offer, at whatever effort.
    fn applies_to(&self, subject: &ProofSubject) -> bool {
        let ProofSubject { codex_version, sign_in, upstream, pairs: tried } = &self.subject;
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

    fn subject(pairs: &str) -> ProofSubject {
        let pairs = pairs.split(' ').map(|text| Pair::typed(text).unwrap()).collect();
        ProofSubject { codex_version: "1".into(), sign_in: SignIn::ApiKey, upstream: "u".into(), pairs }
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
            assert_eq!(
                subject(offered).inherited_standing(stored.clone().into_iter()),
                expected,
                "{tried} for {offered}"
            );
            let elsewhere = ProofSubject { upstream: "another".into(), ..subject(offered) };
            assert_eq!(elsewhere.inherited_standing(stored.into_iter()), Unproven);
        }
    }

    #[test]
    fn the_newest_that_was_decided_counts() {
        for (older, newer, expected) in [(Failed, Proven, Proven), (Proven, Failed, Failed), (Failed, Unproven, Failed)]
        {
            let stored = [proof(DEFAULTS, Some(2), newer, 2), proof(FIRST_DEFAULTS, None, older, 1)];
            assert_eq!(subject("luna/medium sol/low").inherited_standing(stored.into_iter()), expected);
        }
    }
}
