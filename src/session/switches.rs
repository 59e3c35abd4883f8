//! How a user reaches into a running session: through files that the agent's sandbox cannot write.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::codex::catalog::Catalog;
use crate::conversation::Switches;
use crate::platform::{blocking, files};
use crate::routing::mandate::Pin;
use crate::terms::Pair;

/// Names the run, to whatever Codex starts.
pub const RUN_VARIABLE: &str = "ROUTE_CODEX_RUN";
const PIN_FILE: &str = "pin.json";
const MODELS_FILE: &str = "models.json";

#[derive(Clone)]
pub struct SwitchFiles {
    pub off_by_flag: bool,
    pub off_file: PathBuf,
    /// The run's scratch folder.
    pub folder: PathBuf,
}

/// What `pin` needs to know to refuse a pair that could not run.
#[derive(Serialize, Deserialize)]
pub struct Models {
    pub host: Pair,
    pub catalog: Catalog,
}

impl SwitchFiles {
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

    /// A wish that has been left since the last call.
    pub async fn pin_left(&self) -> Option<Pin> {
        let files = self.clone();
        blocking::call(move || files.read_pin()).await?
    }

    fn take_pin(&self) -> Option<Pin> {
        let pin = self.read_pin()?;
        let _ = files::remove(&self.folder.join(PIN_FILE));
        Some(pin)
    }

    fn read_pin(&self) -> Option<Pin> {
        serde_json::from_slice(&files::read(self.folder.join(PIN_FILE)).ok()?).ok()
    }
}

impl Models {
    pub fn publish(&self, folder: &Path) -> Result<()> {
        files::write_private(&folder.join(MODELS_FILE), serde_json::to_vec(self)?)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let json = files::read(folder.join(MODELS_FILE)).context("that run has ended, or is not a TUI session")?;
        Ok(serde_json::from_slice(&json)?)
    }
}

pub fn leave_pin(folder: &Path, pin: &Pin) -> Result<()> {
    files::write_private(&folder.join(PIN_FILE), serde_json::to_vec(pin)?)
}
