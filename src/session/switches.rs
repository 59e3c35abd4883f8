//! The user's switches: `route-codex off`, which stops routing, and `route-codex pin`, which keeps a run on one pair.
//!
//! Both reach a running session through files that the agent's sandbox cannot write.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::codex::catalog::Catalog;
use crate::conversation::Switches;
use crate::platform::trace::OrLog;
use crate::platform::{blocking, files};
use crate::routing::mandate::Pin;
use crate::terms::Pair;

/// The variable that names the run to whatever Codex starts, so that `!route-codex pin` finds its session.
pub const RUN_VARIABLE: &str = "ROUTE_CODEX_RUN";
const PIN_FILE: &str = "pin.json";
const MODELS_FILE: &str = "models.json";

/// Where a session looks for the user's switches.
#[derive(Clone)]
pub struct SwitchFiles {
    /// Whether the run was started with `--off`. No file is then read.
    pub off_by_flag: bool,
    /// The file that exists while routing is switched off for all runs.
    pub off_file: PathBuf,
    /// The run's scratch folder, in which a pin is left.
    pub folder: PathBuf,
}

/// What a run publishes in its folder, so that `pin` can refuse a pair that could not run there.
#[derive(Serialize, Deserialize)]
pub struct PinnableModels {
    pub host: Pair,
    pub catalog: Catalog,
}

impl SwitchFiles {
    /// The switches as they stand. If `takes_pin`, any pending pin is taken up, and no later call will find it.
    /// [`Switches::client`] comes from no file, and is left for the caller to fill in.
    pub async fn read(&self, takes_pin: bool) -> Switches {
        if self.off_by_flag {
            return Switches { off: true, ..Switches::default() };
        }
        let files = self.clone();
        let read = move || Switches {
            off: files.off_file.exists(),
            pin: if takes_pin { files.take_pin() } else { None },
            client: None,
        };
        blocking::call(read).await.unwrap_or_default()
    }

    /// The pin that has been left since the last call, without taking it up.
    pub async fn pending_pin(&self) -> Option<Pin> {
        let files = self.clone();
        blocking::call(move || files.read_pin()).await?
    }

    fn take_pin(&self) -> Option<Pin> {
        let pin = self.read_pin()?;
        files::remove(&self.folder.join(PIN_FILE)).or_log("cannot remove a pin that was taken up");
        Some(pin)
    }

    fn read_pin(&self) -> Option<Pin> {
        // There is no file unless the user has just asked for a pin.
        let json = files::read(self.folder.join(PIN_FILE)).ok()?;
        serde_json::from_slice(&json).or_log("cannot read the pin")
    }
}

impl PinnableModels {
    pub fn publish(&self, folder: &Path) -> Result<()> {
        files::write_private(&folder.join(MODELS_FILE), serde_json::to_vec(self)?)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let json = files::read(folder.join(MODELS_FILE)).context("that run has ended, or is not a TUI session")?;
        Ok(serde_json::from_slice(&json)?)
    }
}

/// Leaves a pin in a run's folder, for its next call to take up.
pub fn leave_pin(folder: &Path, pin: &Pin) -> Result<()> {
    files::write_private(&folder.join(PIN_FILE), serde_json::to_vec(pin)?)
}
