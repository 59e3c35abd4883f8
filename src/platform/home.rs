//! Says where route-codex's own files live, and makes the scratch folders that last as long as a run.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::ProjectDirs;

use super::files;

/// The folders of route-codex's own config, data and cache, and the name of each thing in them. This is neither the
/// user's home folder nor Codex's.
#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    data: PathBuf,
    cache: PathBuf,
}

impl Home {
    /// Finds our folders: under `ROUTE_CODEX_HOME` if that is set, and else where the system keeps such things. Nothing
    /// is created.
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

    /// Puts the config and the data in `root`, and the cache in a folder inside it.
    pub fn at(root: &Path) -> Self {
        Self { config: root.into(), data: root.into(), cache: root.join("cache") }
    }

    /// The config, data and cache folders. The first two may be the same.
    pub fn folders(&self) -> [PathBuf; 3] {
        [self.config.clone(), self.data.clone(), self.cache.clone()]
    }

    /// The user's settings.
    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Waits for any other edit of the user's or a project's settings, which would otherwise overwrite ours. The lock
    /// is held until the returned file is dropped.
    pub fn lock_settings(&self) -> Result<File> {
        files::create_private_dir(&self.config)?;
        let lock = files::open_folder_lock(&self.config)?;
        lock.lock()?;
        Ok(lock)
    }

    /// The file in which `setup` stores the key for Jev.
    pub fn key_file(&self) -> PathBuf {
        self.config.join("key.toml")
    }

    /// The SQLite database of our records.
    pub fn store_file(&self) -> PathBuf {
        self.data.join("compass.db")
    }

    /// The file whose existence turns routing off.
    pub fn off_switch(&self) -> PathBuf {
        self.data.join("off")
    }

    /// The folder that holds an empty file for each thread that Jev may never be asked about.
    pub fn private_threads(&self) -> PathBuf {
        self.data.join("private-threads")
    }

    /// The folder of the tasks' stored checkpoints.
    pub fn checkpoints(&self) -> PathBuf {
        self.data.join("checkpoints")
    }

    /// The folder of the results of `prove`. It also holds an empty marker file for each account on which an ordinary
    /// run has switched models successfully.
    pub fn proofs(&self) -> PathBuf {
        self.data.join("proofs")
    }

    /// The folder in which `compare` keeps a journal file for each comparison.
    pub fn comparisons(&self) -> PathBuf {
        self.data.join("comparisons")
    }

    /// The summary of the latest comparison, which `status` shows.
    pub fn latest_comparison(&self) -> PathBuf {
        self.comparisons().join("latest.json")
    }

    /// The folder that caches what was learned about Codex and this machine at earlier launches.
    pub fn discoveries(&self) -> PathBuf {
        self.cache.join("discovery")
    }

    /// The path of the folder that [`ScratchFolder::create`] makes for `owner`.
    pub fn scratch_of(&self, owner: &str) -> PathBuf {
        self.scratches().join(owner)
    }

    fn scratches(&self) -> PathBuf {
        self.cache.join("scratch")
    }
}

/// A private folder that is locked while this value lives, and removed when it is dropped. The lock also tells other
/// processes that its owner is alive.
///
/// Scratch folders are kept out of the system's temporary folder, because the agent's sandbox may write there.
pub struct ScratchFolder {
    path: PathBuf,
    _lock: File,
}

impl ScratchFolder {
    /// Creates a scratch folder in our cache. `owner`, such as a run's id, is the folder's name.
    pub fn create(home: &Home, owner: &str) -> Result<Self> {
        Self::create_in(&home.scratches(), owner)
    }

    /// Creates a scratch folder called `owner` in `parent`, and clears away the folders there whose owners were killed.
    pub fn create_in(parent: &Path, owner: &str) -> Result<Self> {
        let path = parent.join(owner);
        let create = || {
            files::create_private_dir(parent)?;
            // The parent is locked so that no other process sees a folder between its creation and its lock, and takes
            // it for abandoned.
            let parent_lock = files::open_folder_lock(parent)?;
            parent_lock.lock()?;
            Self::remove_abandoned(parent)?;
            files::create_private_dir(&path)?;
            let lock = files::open_folder_lock(&path)?;
            lock.lock()?;
            io::Result::Ok(lock)
        };
        let lock = create().with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path, _lock: lock })
    }

    /// Whether the owner of the scratch folder at `path` is still alive.
    pub fn is_held(path: &Path) -> bool {
        files::open_folder_lock(path)
            .is_ok_and(|folder| matches!(folder.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes each folder in `parent` that nobody has locked.
    fn remove_abandoned(parent: &Path) -> io::Result<()> {
        for folder in fs::read_dir(parent)?.flatten() {
            let is_abandoned = files::open_folder_lock(&folder.path()).is_ok_and(|lock| lock.try_lock().is_ok());
            if is_abandoned {
                files::remove_folder(&folder.path());
            }
        }
        Ok(())
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        files::remove_folder(&self.path);
    }
}
