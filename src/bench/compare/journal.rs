//! The runs of one comparison so far, kept so that it can be taken up again.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::platform::files;
use crate::terms::Cost;

/// The name of the arm that is not pinned.
pub const ROUTED: &str = "routed";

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
    /// For `route-codex report`.
    pub run: Option<String>,
    pub failure: Option<RunFailure>,
    #[serde(flatten)]
    pub cost: Cost,
    /// How many calls ran on a pair that Jev chose.
    pub routed_calls: usize,
    /// False for a pinned arm of which some call ran on another pair.
    pub as_assigned: bool,
    /// A call completed and has no cost, which is then likely to go for the next run too.
    pub has_unpriced_call: bool,
    pub first_call_cache_hit: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunFailure {
    /// Verification passed it, and the acceptance checks did not.
    FalsePass,
    WrongResult,
    CodexError,
    TimedOut,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Entries {
    pub runs: Vec<RunResult>,
    /// The folder of the run under way. If it is found here later, that run was interrupted.
    pub under_way: Option<PathBuf>,
    pub interrupted_runs: u32,
    pub spent_on_interrupted: Cost,
}

pub struct Journal {
    pub entries: Entries,
    file: PathBuf,
    _lock: File,
}

impl Journal {
    pub fn open(folder: &Path, name: &str, fresh: bool) -> Result<Self> {
        files::create_private_dir(folder)?;
        let file = folder.join(format!("{name}.json"));
        let lock = files::open_lock(&folder.join(format!("{name}.lock")))?;
        lock.try_lock().map_err(|_| anyhow!("this comparison is already running"))?;
        let entries = match files::read(&file) {
            Ok(json) if !fresh => serde_json::from_slice(&json)
                .with_context(|| format!("{} is damaged; --fresh starts again", file.display()))?,
            _ => Entries::default(),
        };
        Ok(Self { entries, file, _lock: lock })
    }

    pub fn update(&mut self, change: impl FnOnce(&mut Entries)) -> Result<()> {
        change(&mut self.entries);
        files::write_private(&self.file, serde_json::to_vec(&self.entries)?)
    }
}

impl Entries {
    pub fn spent(&self) -> Cost {
        self.runs.iter().map(|run| run.cost).chain([self.spent_on_interrupted]).sum()
    }
}
