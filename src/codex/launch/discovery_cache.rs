//! Remembering a discovery for as long as nothing that it depends on changes.

use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use super::arguments::Invocation;
use super::program::Program;
use crate::platform::files::{self, RealPath};
use crate::platform::home::Home;
use crate::platform::stamp::Stamp;
use crate::platform::system;

/// The catalog and the workspace's routing can change on OpenAI's side, with no sign here.
const LIFETIME: Duration = Duration::from_secs(3600);

pub struct Cache {
    file: PathBuf,
    pub fingerprint: u64,
    /// A login in the system's keyring can change with no file changing.
    pub login_is_visible: bool,
}

impl Cache {
    pub fn of(program: &Program, invocation: &Invocation, cwd: &Path, home: &Home) -> Self {
        let mut key = Xxh3::new();
        let binary = program.binary.path.real_path().ok();
        (env!("CARGO_PKG_VERSION"), &program.home, cwd, &binary).hash(&mut key);
        binary.as_deref().and_then(Stamp::of).hash(&mut key);
        let environment_key = program.takes_key_from_environment(invocation);
        (environment_key, invocation.has("--ignore-user-config")).hash(&mut key);
        invocation.overrides.iter().for_each(|given| given.arguments().hash(&mut key));

        let personal = ["config.toml", "managed_config.toml", "hooks.json", "auth.json", ".env"]
            .map(|name| program.home.join(name));
        let shared = system::codex_config_folder();
        let shared = ["config.toml", "managed_config.toml", "requirements.toml"].map(|name| shared.join(name));
        let projects = cwd
            .ancestors()
            .flat_map(|folder| [".codex/config.toml", ".codex/hooks.json"].map(|name| folder.join(name)));
        for path in personal.into_iter().chain(shared).chain(projects).chain(program.profile_file(invocation)) {
            (files::read(&path).ok(), path).hash(&mut key);
        }
        let login_is_visible = environment_key || program.home.join("auth.json").exists();
        Self { login_is_visible, ..Self::keyed_by(&key.finish(), home) }
    }

    pub fn keyed_by(all_it_depends_on: &impl Hash, home: &Home) -> Self {
        let mut key = Xxh3::new();
        all_it_depends_on.hash(&mut key);
        let fingerprint = key.finish();
        Self { file: home.discoveries().join(format!("{fingerprint:016x}.json")), fingerprint, login_is_visible: false }
    }

    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        let json = is_fresh(&self.file).then(|| files::read(&self.file).ok())??;
        serde_json::from_slice(&json).ok()
    }

    /// A cache that cannot be written costs the next start its speed, and nothing else.
    pub fn store(&self, discovery: &impl Serialize) {
        let others = self.file.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        for stale in others.map(|entry| entry.path()).filter(|path| !is_fresh(path)) {
            let _ = fs::remove_file(stale);
        }
        if let Ok(json) = serde_json::to_vec(discovery) {
            let _ = files::write_private(&self.file, json);
        }
    }
}

fn is_fresh(file: &Path) -> bool {
    let written = file.metadata().and_then(|file| file.modified());
    written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < LIFETIME))
}
