//! Where our files live.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::ProjectDirs;

use super::files;

#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    data: PathBuf,
    cache: PathBuf,
}

impl Home {
    pub fn locate() -> Result<Self> {
        if let Some(root) = std::env::var_os("ROUTE_CODEX_HOME").filter(|root| !root.is_empty()) {
            return Ok(Self::at(&std::path::absolute(root)?));
        }
        let folders =
            ProjectDirs::from("", "", "route-codex").context("cannot find your home folder; set ROUTE_CODEX_HOME")?;
        Ok(Self {
            config: folders.config_dir().into(),
            data: folders.data_local_dir().into(),
            cache: folders.cache_dir().into(),
        })
    }

    pub fn at(root: &Path) -> Self {
        Self { config: root.into(), data: root.into(), cache: root.join("cache") }
    }

    pub fn folders(&self) -> [PathBuf; 3] {
        [self.config.clone(), self.data.clone(), self.cache.clone()]
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Waits for any other edit of the user's or a project's settings, which would otherwise overwrite ours.
    pub fn lock_settings(&self) -> Result<std::fs::File> {
        let config = self.config_file();
        let folder = config.parent().unwrap_or(&config);
        super::files::create_private_dir(folder)?;
        let turn = super::files::open_folder_lock(folder)?;
        turn.lock()?;
        Ok(turn)
    }

    pub fn key_file(&self) -> PathBuf {
        self.config.join("key.toml")
    }

    pub fn store_file(&self) -> PathBuf {
        self.data.join("compass.db")
    }

    /// Routing is off while this file exists.
    pub fn off_switch(&self) -> PathBuf {
        self.data.join("off")
    }

    /// Holds an empty file for each thread that Jev may never be asked about.
    pub fn private_threads(&self) -> PathBuf {
        self.data.join("private-threads")
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.data.join("checkpoints")
    }

    pub fn proofs(&self) -> PathBuf {
        self.data.join("proofs")
    }

    pub fn comparisons(&self) -> PathBuf {
        self.data.join("comparisons")
    }

    pub fn latest_comparison(&self) -> PathBuf {
        self.comparisons().join("latest.json")
    }

    pub fn discoveries(&self) -> PathBuf {
        self.cache.join("discovery")
    }

    pub fn scratch_of(&self, owner: &str) -> PathBuf {
        self.scratches().join(owner)
    }

    fn scratches(&self) -> PathBuf {
        self.cache.join("scratch")
    }
}

/// A folder that lasts as long as its owner. It is not under the system's temporary folder,
/// because the agent's sandbox may write there.
pub struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn create(home: &Home, owner: &str) -> Result<Self> {
        Self::create_in(&home.scratches(), owner)
    }

    /// Also clears away the folders of owners that were killed.
    pub fn create_in(parent: &Path, owner: &str) -> Result<Self> {
        let path = parent.join(owner);
        let create = || {
            files::create_private_dir(parent)?;
            // Held so that no sweep sees a folder between its creation and its lock.
            let all = files::open_folder_lock(parent)?;
            all.lock()?;
            for folder in fs::read_dir(parent)?.flatten() {
                if files::open_folder_lock(&folder.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
                    files::remove_folder(&folder.path());
                }
            }
            files::create_private_dir(&path)?;
            let lock = files::open_folder_lock(&path)?;
            lock.lock()?;
            std::io::Result::Ok(lock)
        };
        let lock = create().with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path, _lock: lock })
    }

    /// Whether the owner of this folder is alive.
    pub fn is_held(path: &Path) -> bool {
        files::open_folder_lock(path)
            .is_ok_and(|folder| matches!(folder.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        files::remove_folder(&self.path);
    }
}
