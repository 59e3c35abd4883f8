//! Seals a `codex exec` that nobody watches, so that it has no effect outside its own folder.
//!
//! A [`Confinement`] limits the run's commands, [`disable_outside_access`] turns off what no sandbox covers, and
//! [`ensure_harmless`] refuses the flags that would undo either.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use toml::{Table, Value};

use super::arguments::{Interface, Invocation};
use super::discovery::Discovery;
use super::overrides::{Override, table};
use crate::platform::files::RealPath;

/// The name of the permission profile that we define for a sealed run.
const PROFILE: &str = "route-codex-sealed";
/// The flags that a sealed run may be given, which choose an account, a provider or a model.
const HARMLESS_FLAGS: [&str; 8] =
    ["-p", "--profile", "-c", "--config", "-m", "--model", "--disable", "--ignore-user-config"];
/// The beginnings of the config keys that could give a run more rights.
const KEYS_THAT_GRANT: [&str; 4] = ["sandbox", "permissions", "default_permissions", "projects"];
/// The features of Codex's that act outside the sandbox.
const OUTSIDE_FEATURES: [&str; 4] = ["image_generation", "apps", "plugins", "memories"];

/// The limits on the commands of a sealed run. They can read all that is not hidden, and have no network.
#[derive(Clone, Debug)]
pub struct Confinement {
    /// The only folders in which commands may write.
    pub writable: Vec<PathBuf>,
    /// The files and folders that commands may not read.
    pub hidden: Vec<PathBuf>,
}

impl Confinement {
    /// The settings that seal a run within these limits. The user's hooks are turned off one by one, so that ours still
    /// runs.
    pub fn overrides(&self, discovery: &Discovery, codex_home: &Path) -> Vec<Override> {
        let access = |paths: &[PathBuf], access: &str| -> Table {
            paths.iter().map(|path| (path.to_string_lossy().into_owned(), access.into())).collect()
        };
        let mut filesystem = table(":root", "read");
        filesystem.extend(access(&self.writable, "write"));
        filesystem.extend(access(&self.hidden, "none"));
        filesystem.extend(write_ahead_log_globs(codex_home).into_iter().map(|glob| (glob, "none".into())));
        let mut profile = table("filesystem", filesystem);
        profile.extend(table("network", table("enabled", false)));
        let hooks: Table =
            discovery.hook_keys.iter().map(|key| (key.clone(), table("enabled", false).into())).collect();
        let mut overrides = disable_outside_access(discovery);
        overrides.extend([
            Override::new("default_permissions", PROFILE),
            Override::new(&format!("permissions.{PROFILE}"), profile),
            Override::new("hooks.state", hooks),
        ]);
        overrides
    }
}

/// The settings that turn off the ways out that no sandbox covers: approvals, web search, `notify`, MCP servers and
/// some features. Hooks are left to the caller.
pub fn disable_outside_access(discovery: &Discovery) -> Vec<Override> {
    let mut overrides = vec![
        Override::new("approval_policy", "never"),
        Override::new("web_search", "disabled"),
        Override::new("notify", Vec::<Value>::new()),
    ];
    overrides.extend(Override::for_each_named("mcp_servers", &discovery.mcp_servers, "enabled", false));
    overrides.extend(OUTSIDE_FEATURES.map(|feature| Override::new(&format!("features.{feature}"), false)));
    overrides
}

/// Refuses any flag that could unseal a run. `invocation` is the user's own flags, followed by `exec`.
pub fn ensure_harmless(invocation: &Invocation) -> Result<()> {
    let grants = |given: &&Override| KEYS_THAT_GRANT.iter().any(|key| given.key.starts_with(key));
    let flag = invocation.flags.iter().find(|flag| !HARMLESS_FLAGS.contains(&flag.as_str()));
    let key = invocation.overrides.iter().find(grants).map(|given| &given.key);
    if let Some(given) = flag.or(key) {
        bail!("{given} could take a run out of its own folder; after --, give only -p, -m, -c or --disable");
    }
    let has_only_flags = invocation.interface == Interface::Exec && invocation.whole_request().is_none();
    ensure!(has_only_flags, "after --, give only flags of Codex's");
    Ok(())
}

/// The paths to hide so that, of all that is under `root`, only what is `kept` can be seen.
///
/// A sandbox cannot show a folder inside one that it hides. The folders on the way to each kept path are therefore left
/// open, and what lies beside that way is listed. A link is not listed, since what it leads to is hidden or kept in its
/// own right.
pub fn all_but(root: &Path, kept: &[PathBuf]) -> Vec<PathBuf> {
    if kept.iter().any(|path| path == root) || root.is_symlink() || !root.exists() {
        return Vec::new();
    }
    if !kept.iter().any(|path| path.starts_with(root)) {
        return vec![root.to_owned()];
    }
    root.read_dir().into_iter().flatten().flatten().flat_map(|entry| all_but(&entry.path(), kept)).collect()
}

/// Globs for the write-ahead logs of Codex's databases, which hold requests and patches. Those files exist only while a
/// Codex runs, so they cannot be listed beforehand.
fn write_ahead_log_globs(codex_home: &Path) -> Vec<String> {
    let home = codex_home.real_path().unwrap_or_else(|_| codex_home.into());
    let glob = |name| home.join(format!("{name}_*.sqlite-wal")).to_string_lossy().into_owned();
    ["state", "logs", "thread_history"].map(glob).into()
}
