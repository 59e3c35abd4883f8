//! The journal stores a comparison as it goes, so that the same command can resume it. It holds no prompt.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::schedule::RunKey;
use crate::platform::text::joined;
use crate::platform::{files, token};
use crate::terms::{Cost, RunId, Usd};

/// The version of the rules by which a run passes.
const GRADING_VERSION: u32 = 1;

/// The file of one comparison, which is locked for as long as this value lives.
pub struct Journal {
    pub entries: JournalEntries,
    file: PathBuf,
    _lock: File,
}

/// The content of a journal's file.
#[derive(Default, Serialize, Deserialize)]
pub struct JournalEntries {
    /// The runs that have a result, in the order in which they ended.
    pub runs: Vec<RunResult>,
    /// The private folders of the runs that have begun and have no result. Any that is still here when no run is going
    /// on was interrupted.
    pub under_way: Vec<PathBuf>,
    pub interrupted_runs: u32,
    /// What interrupted runs are known to have cost. It counts for no arm.
    pub spent_on_interrupted: Cost,
    /// The names of the comparison's tasks, so that a resumed one draws the same past requests.
    pub tasks: Vec<String>,
    /// The tasks that cannot be graded, by name, each with the reason.
    #[serde(default)]
    pub left_out: BTreeMap<String, String>,
    /// The [`GRADING_VERSION`] by which the runs were graded.
    #[serde(default)]
    grading: u32,
    /// The id that each name of a commit, such as a branch, stood for when the comparison began.
    pub commits: BTreeMap<String, String>,
    /// A digest of each other thing that results depend on, by its name.
    circumstances: BTreeMap<String, String>,
}

/// How one run of a comparison ended, and what it cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunResult {
    #[serde(flatten)]
    pub key: RunKey,
    /// The run's id, for `route-codex report` and `route-codex diff`.
    pub run: Option<RunId>,
    /// How the run failed. `None` if it passed.
    pub failure: Option<RunFailure>,
    #[serde(flatten)]
    pub cost: Cost,
    /// The cost with an allowance for each late answer from Jev, and for each call that broke off.
    pub cost_at_most_usd: Usd,
    /// The cost of the judge that graded the run, which counts for no arm.
    pub grading: Cost,
    /// How many calls of the work were routed: to a pair that Jev chose, or to the baseline if the user does without
    /// Jev.
    pub routed_calls: usize,
    /// Whether the run kept to its arm. It did not if the arm is pinned and a call of its work ran on another pair.
    pub as_assigned: bool,
    /// The share of the first call's input that was cached, which shows whether runs warmed the cache for each other.
    pub first_call_cache_hit: Option<f64>,
}

/// The way in which a run failed its task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunFailure {
    /// The work failed its grading, though the run's own verification said PASS.
    #[strum(serialize = "wrong, though it said PASS")]
    FalsePass,
    /// The work failed its grading, and the run had not claimed a PASS.
    #[strum(serialize = "wrong")]
    WrongResult,
    /// The work failed its grading, and Codex ended with an error.
    #[strum(serialize = "Codex failed")]
    CodexError,
    /// The run was killed at its time limit.
    #[strum(serialize = "timed out")]
    TimedOut,
}

impl Journal {
    /// Opens and locks the journal of `experiment`, which is what the user asked for and gives the file its name. With
    /// `fresh` it starts empty. Either way, the copies that interrupted runs left behind are removed.
    pub fn open(folder: &Path, experiment: &impl Serialize, fresh: bool) -> Result<Self> {
        files::create_private_dir(folder)?;
        let name = &token::sha256_hex(serde_json::to_vec(experiment)?)[..16];
        let file = folder.join(format!("{name}.json"));
        let lock = files::open_lock(&folder.join(format!("{name}.lock")))?;
        lock.try_lock().map_err(|_| anyhow!("this comparison is already running"))?;
        let mut stored = None;
        if file.exists() {
            let json = files::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            stored = Some(serde_json::from_slice::<JournalEntries>(&json));
        }
        if let Some(Ok(entries)) = &stored {
            for left_behind in &entries.under_way {
                files::remove_folder(left_behind);
            }
        }
        let entries = match stored {
            Some(stored) if !fresh => {
                stored.with_context(|| format!("{} is damaged; --fresh starts again", file.display()))?
            }
            _ => JournalEntries::default(),
        };
        Ok(Self { entries, file, _lock: lock })
    }

    /// Notes the circumstances, each a name and a value, and fails if earlier runs were made under other ones.
    pub fn ensure_same_circumstances(&mut self, circumstances: &[(&str, String)]) -> Result<()> {
        // An earlier route-codex stored its circumstances differently. Its comparison can be shown, but not added to.
        if self.entries.grading != GRADING_VERSION && !self.entries.runs.is_empty() {
            return Ok(());
        }
        let now: BTreeMap<String, String> =
            circumstances.iter().map(|(name, value)| ((*name).into(), token::sha256_hex(value))).collect();
        let has_changed = |name: &&String| self.entries.circumstances.get(*name) != now.get(*name);
        let changed = joined(now.keys().filter(has_changed), ", ");
        ensure!(
            changed.is_empty() || self.entries.runs.is_empty(),
            "since this comparison began, there is a change in: {changed}. Put that back to go on, or add --fresh to \
             pay for all its runs again"
        );
        self.entries.circumstances = now;
        Ok(())
    }

    /// Notes the version of the grading rules, and fails if earlier runs were graded by another.
    pub fn ensure_same_grading(&mut self) -> Result<()> {
        ensure!(
            self.entries.grading == GRADING_VERSION || self.entries.runs.is_empty(),
            "this comparison began under an earlier route-codex, which graded by other rules. Add --fresh to pay for all its runs again"
        );
        self.entries.grading = GRADING_VERSION;
        Ok(())
    }

    /// Changes the entries, and writes them to the file.
    pub fn update(&mut self, change: impl FnOnce(&mut JournalEntries)) -> Result<()> {
        change(&mut self.entries);
        files::write_private(&self.file, serde_json::to_vec(&self.entries)?)
    }
}

impl JournalEntries {
    /// All that the comparison has cost: its runs, their grading, and the runs that were interrupted.
    pub fn spent(&self) -> Cost {
        self.runs.iter().flat_map(|run| [run.cost, run.grading]).chain([self.spent_on_interrupted]).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_that_cannot_be_read_is_not_taken_for_an_empty_one() {
        let folder = tempfile::tempdir().unwrap();
        let file = Journal::open(folder.path(), &"experiment", false).unwrap().file;
        std::fs::create_dir(&file).unwrap();
        let Err(error) = Journal::open(folder.path(), &"experiment", false) else { panic!("it opened") };
        assert!(error.to_string().starts_with("cannot read"), "{error:#}");
    }
}
