//! One comparison so far, kept so that it can be taken up again. It holds no prompt.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::platform::text::joined;
use crate::platform::{files, token};
use crate::routing::policy::Planner;
use crate::terms::{Cost, Usd};

/// The name of the arm that is not pinned.
pub const ROUTED: &str = "routed";
/// How the name of an arm with a planner begins.
pub const PLANNED: &str = "planner=";
/// The version of the rules by which a run passes.
const GRADING: u32 = 1;

pub fn planned_arm(planner: &Planner) -> String {
    format!("{PLANNED}{planner}")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub task: String,
    pub arm: String,
    pub repeat: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunResult {
    #[serde(flatten)]
    pub cell: Cell,
    /// The run's id, for `route-codex report` and `route-codex diff`.
    pub run: Option<String>,
    pub failure: Option<RunFailure>,
    #[serde(flatten)]
    pub cost: Cost,
    /// With an allowance for each late answer from Jev, and each call that broke off.
    pub cost_at_most_usd: Usd,
    /// What the judge that graded it cost, which counts for no arm.
    pub grading: Cost,
    /// How many calls ran on a pair that Jev chose, or that the user chose in its place.
    pub routed_calls: usize,
    /// False for a pinned arm of which some call ran on another pair.
    pub as_assigned: bool,
    pub first_call_cache_hit: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunFailure {
    #[strum(serialize = "wrong, though it said PASS")]
    FalsePass,
    #[strum(serialize = "wrong")]
    WrongResult,
    #[strum(serialize = "Codex failed")]
    CodexError,
    #[strum(serialize = "timed out")]
    TimedOut,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Entries {
    pub runs: Vec<RunResult>,
    /// The private folders of runs that are not accounted for. Any that is found here later was interrupted.
    pub under_way: Vec<PathBuf>,
    pub interrupted_runs: u32,
    pub spent_on_interrupted: Cost,
    pub tasks: Vec<String>,
    /// The tasks that cannot be graded, each with the reason.
    #[serde(default)]
    pub left_out: BTreeMap<String, String>,
    /// The [`GRADING`] by which its runs were graded.
    #[serde(default)]
    grading: u32,
    /// What each name of a commit meant at the start.
    pub commits: BTreeMap<String, String>,
    /// A digest of each other thing that results depend on, by its name.
    circumstances: BTreeMap<String, String>,
}

pub struct Journal {
    pub entries: Entries,
    file: PathBuf,
    _lock: File,
}

impl Journal {
    /// `experiment` is what the user asked for.
    pub fn open(folder: &Path, experiment: &impl Serialize, fresh: bool) -> Result<Self> {
        files::create_private_dir(folder)?;
        let name = &token::sha256_hex(serde_json::to_vec(experiment)?)[..16];
        let file = folder.join(format!("{name}.json"));
        let lock = files::open_lock(&folder.join(format!("{name}.lock")))?;
        lock.try_lock().map_err(|_| anyhow!("this comparison is already running"))?;
        let kept = files::read(&file).ok().map(|json| serde_json::from_slice::<Entries>(&json));
        for entries in kept.iter().flatten() {
            entries.under_way.iter().for_each(|left| files::remove_folder(left));
        }
        let entries = match kept {
            Some(kept) if !fresh => {
                kept.with_context(|| format!("{} is damaged; --fresh starts again", file.display()))?
            }
            _ => Entries::default(),
        };
        Ok(Self { entries, file, _lock: lock })
    }

    /// Refuses to mix runs that were made under other circumstances.
    pub fn hold_to(&mut self, circumstances: &[(&str, String)]) -> Result<()> {
        // An earlier route-codex told its circumstances in another way. Its comparison can be shown, and never added to.
        if self.entries.grading != GRADING && !self.entries.runs.is_empty() {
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

    /// Refuses to add runs to those that were graded by other rules.
    pub fn hold_to_its_grading(&mut self) -> Result<()> {
        ensure!(
            self.entries.grading == GRADING || self.entries.runs.is_empty(),
            "this comparison began under an earlier route-codex, which graded by other rules. Add --fresh to pay for all its runs again"
        );
        self.entries.grading = GRADING;
        Ok(())
    }

    pub fn update(&mut self, change: impl FnOnce(&mut Entries)) -> Result<()> {
        change(&mut self.entries);
        files::write_private(&self.file, serde_json::to_vec(&self.entries)?)
    }
}

impl Entries {
    pub fn spent(&self) -> Cost {
        self.runs.iter().flat_map(|run| [run.cost, run.grading]).chain([self.spent_on_interrupted]).sum()
    }
}
