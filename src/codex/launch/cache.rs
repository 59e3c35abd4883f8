//! Caches what is slow to learn before a launch, for an hour or until something that it depends on changes.

use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use crate::platform::files;
use crate::platform::home::Home;
use crate::platform::trace::OrLog;

/// How long a cached value is used. The catalog and a workspace's routing can change on OpenAI's side, with no sign of
/// it on this machine.
const LIFETIME: Duration = Duration::from_secs(3600);

/// One file of the cache, named by a digest of all that its content depends on. When any of that changes, the name
/// changes too, so a file never has to be invalidated.
pub struct CacheFile {
    file: PathBuf,
    /// The digest that names the file.
    pub fingerprint: u64,
}

impl CacheFile {
    pub fn keyed_by(all_it_depends_on: &impl Hash, home: &Home) -> Self {
        let mut key = Xxh3::new();
        all_it_depends_on.hash(&mut key);
        let fingerprint = key.finish();
        Self { file: home.discoveries().join(format!("{fingerprint:016x}.json")), fingerprint }
    }

    /// The stored value. `None` if there is none, if it is older than [`LIFETIME`], or if it has another shape.
    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        if !is_fresh(&self.file) {
            return None;
        }
        let json = files::read(&self.file).or_log("cannot read the launch cache")?;
        serde_json::from_slice(&json).ok()
    }

    /// Stores a value, and removes the files of the cache that have expired. A failure is only logged, since it costs
    /// the next start its speed and nothing else.
    pub fn store(&self, value: &impl Serialize) {
        let others = self.file.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        for stale in others.map(|entry| entry.path()).filter(|path| !is_fresh(path)) {
            fs::remove_file(stale).or_log("cannot remove an expired file of the launch cache");
        }
        if let Some(json) = serde_json::to_vec(value).or_log("cannot serialize a value for the launch cache") {
            files::write_private(&self.file, json).or_log("cannot write the launch cache");
        }
    }
}

fn is_fresh(file: &Path) -> bool {
    let written = file.metadata().and_then(|file| file.modified());
    written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < LIFETIME))
}
