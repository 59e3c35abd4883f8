//! Describes what a session's commands may reach, and runs our own commands under the same limits.
//!
//! [`Rights`] come from the permission profile in a thread's log or, if it keeps none, from the [`Surroundings`] that
//! Codex described to the model. [`Rights::shell`] turns them into a `codex sandbox` command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use tokio::process::Command;
use url::Url;

use super::launch::arguments::Invocation;
use super::launch::overrides::{Override, table};
use super::launch::program::Program;
use super::launch::sealed::Confinement;
use crate::platform::text::pattern;
use crate::platform::trace::OrLog;
use crate::platform::{files, process, system};
use crate::terms::ThreadId;

/// What a command may reach: files, the network and environment variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Rights {
    /// Codex's permission profile. Codex calls it opaque, so we touch only its `type`, `network` and `file_system`.
    profile: Value,
    /// The arguments that give `codex sandbox` a session's `shell_environment_policy`.
    environment_policy: Option<Vec<OsString>>,
    /// Where Codex keeps what the user's start-up files did to the session's shell.
    shell_snapshot: Option<PathBuf>,
    /// Whether a command that has no network is to be given a loopback.
    wants_loopback: bool,
    /// A program, with its arguments, under which the sandbox is started, such as the one that mounts a twin. Empty if
    /// there is none.
    wrapper: Vec<OsString>,
}

impl Rights {
    /// The rights of a permission profile, such as the one in a thread's log.
    pub fn new(profile: Value) -> Self {
        Self { profile, environment_policy: None, shell_snapshot: None, wants_loopback: false, wrapper: Vec::new() }
    }

    /// The rights that the model was told of, for a session that keeps no log. `None` if it was told of none.
    pub fn from_context(surroundings: &Surroundings) -> Option<Self> {
        let profile = surroundings.profile.as_deref()?;
        let kind = text_between(profile, "type=\"", "\"")?;
        let network = if surroundings.network == Some(true) { "enabled" } else { "restricted" };
        let entries = entries_in_context(profile);
        let file_system = match text_between(profile, "<file_system type=\"", "\"") {
            Some("unrestricted") => json!({"type": "unrestricted"}),
            _ => json!({"type": "restricted", "entries": entries}),
        };
        Some(Self::new(match kind {
            "managed" => json!({"type": kind, "file_system": file_system, "network": network}),
            _ => json!({"type": kind, "network": network}),
        }))
    }

    /// The rights of a sealed run: to read all that is not hidden, to write only where allowed, and no network.
    pub fn confined(Confinement { writable, hidden }: &Confinement) -> Self {
        let mut entries = vec![special_entry("root", "read")];
        entries.extend(writable.iter().map(|folder| path_entry(folder, "write")));
        entries.extend(hidden.iter().map(|path| path_entry(path, "none")));
        let file_system = json!({"type": "restricted", "entries": entries});
        Self::new(json!({"type": "managed", "file_system": file_system, "network": "restricted"}))
    }

    /// The rights of a session that has no sandbox.
    pub fn unrestricted() -> Self {
        Self::new(json!({"type": "disabled"}))
    }

    /// Adds access to the network to these rights.
    pub fn with_network(mut self) -> Self {
        if let Some(network) = self.profile.get_mut("network") {
            *network = "enabled".into();
        }
        self
    }

    /// Asks for a loopback interface, if these rights give no network.
    ///
    /// Codex provides one through its network proxy, which also lets through whatever the user's config allows. No
    /// loopback is asked for, therefore, if any config mentions that proxy, or cannot be read.
    pub fn with_loopback(self, codex_home: &Path, folder: &Path) -> Self {
        let wants_loopback =
            system::SANDBOX_CAN_ALLOW_ONLY_LOOPBACK && !may_configure_network_proxy(codex_home, folder);
        Self { wants_loopback, ..self }
    }

    pub fn without_loopback(&self) -> Self {
        Self { wants_loopback: false, ..self.clone() }
    }

    /// Has the sandbox started by `wrapper`, which is a program and its arguments.
    pub fn started_by(self, wrapper: Vec<OsString>) -> Self {
        Self { wrapper, ..self }
    }

    /// Whether a command can open no socket at all, not even a local one.
    pub fn lacks_sockets(&self) -> bool {
        self.lacks_network() && self.loopback_profile().is_none()
    }

    /// Whether a command gets a loopback interface in place of a network.
    pub fn has_loopback(&self) -> bool {
        self.loopback_profile().is_some()
    }

    fn lacks_network(&self) -> bool {
        self.is_restricted() && self.profile["network"] != "enabled"
    }

    /// Gives these rights and a loopback as a permission profile, in the language of Codex's config. `None` if no
    /// loopback is wanted, or if that language cannot give exactly the same rights to files.
    fn loopback_profile(&self) -> Option<toml::Table> {
        if !self.wants_loopback || !self.lacks_network() {
            return None;
        }
        let mut file_rights = toml::Table::new();
        for granted in self.profile["file_system"]["entries"].as_array()? {
            let (place, access) = (&granted["path"], granted["access"].as_str()?);
            let key = match (place["type"].as_str()?, place["value"]["kind"].as_str()) {
                ("special", Some(kind @ ("root" | "minimal" | "tmpdir" | "slash_tmp"))) => format!(":{kind}"),
                ("glob_pattern", _) => place["pattern"].as_str()?.to_owned(),
                ("path", _) => place["path"].as_str().filter(|path| !path.contains(['*', '?', '[', '{']))?.to_owned(),
                _ => return None,
            };
            let is_skipped = granted["missing_path_behavior"] == "skip" && !Path::new(&key).exists();
            if !is_skipped {
                file_rights.insert(key, access.into());
            }
        }
        let mut network = table("enabled", true);
        network.insert("allow_local_binding".into(), true.into());
        Some(table("filesystem", file_rights).into_iter().chain(table("network", network)).collect())
    }

    /// Gives commands the environment policy of the session that this command line started. `codex sandbox` reads the
    /// config files by itself, but has to be told again of the profile and of any `-c`.
    pub fn with_environment_of(mut self, invocation: &Invocation) -> Self {
        let given = invocation.overrides.iter().filter(|given| given.key.starts_with("shell_environment_policy"));
        let profile = invocation.profile.iter().flat_map(|name| ["-p".into(), name.into()]);
        self.environment_policy = Some(given.flat_map(Override::arguments).chain(profile).collect());
        self
    }

    /// Gives commands the newest snapshot that Codex took of the thread's shell. There is no snapshot if Codex's
    /// `shell_snapshot` feature is off, and then the agent's commands too have a plain login shell.
    pub fn with_shell_of(self, thread: &ThreadId, codex_home: &Path) -> Self {
        let prefix = format!("{thread}.");
        let is_of_thread = |name: &str| name.starts_with(&prefix) && name.ends_with(".sh");
        let files = std::fs::read_dir(codex_home.join("shell_snapshots")).into_iter().flatten().flatten();
        let newest = files
            .filter(|file| file.file_name().to_str().is_some_and(is_of_thread))
            .max_by_key(|file| file.metadata().and_then(|metadata| metadata.modified()).ok());
        Self { shell_snapshot: newest.map(|file| file.path()), ..self }
    }

    /// Narrows these rights for work in the twin of a project: only the twin and the temporary folders can be
    /// written, and the `hidden` files cannot be read.
    pub fn for_twin(&self, twin: &Path, project: &Path, hidden: &[PathBuf]) -> Self {
        let mut entries = self.profile["file_system"]["entries"].as_array().cloned().unwrap_or_else(default_entries);
        for granted in entries.iter_mut().filter(|granted| granted["access"] == "write") {
            if !matches!(granted["path"]["value"]["kind"].as_str(), Some("slash_tmp" | "tmpdir")) {
                granted["access"] = "read".into();
            }
        }
        // The project is made read-only by name, since it may itself lie in a temporary folder.
        entries.extend([path_entry(project, "read"), path_entry(twin, "write")]);
        entries.extend(hidden.iter().map(|file| path_entry(file, "none")));
        let network = self.profile["network"].as_str().unwrap_or("enabled");
        let file_system = json!({"type": "restricted", "entries": entries});
        let profile = json!({"type": "managed", "file_system": file_system, "network": network});
        Self { profile, ..self.clone() }
    }

    /// The permission profile, as Codex's JSON.
    pub fn profile(&self) -> &Value {
        &self.profile
    }

    /// Whether a sandbox keeps commands from writing anywhere.
    pub fn is_read_only(&self) -> bool {
        let entries = self.profile["file_system"]["entries"].as_array();
        self.is_restricted() && entries.is_some_and(|entries| entries.iter().all(|entry| entry["access"] != "write"))
    }

    /// Whether Codex confines commands. It does not if its sandbox is disabled, or is left to something external.
    pub fn is_restricted(&self) -> bool {
        !matches!(self.profile["type"].as_str(), Some("disabled" | "external"))
    }

    /// A command that runs a script in `cwd`, confined as the agent's own commands would be. `None` if the shell cannot
    /// be prepared, or `cwd` cannot be named to the sandbox.
    pub fn shell(&self, program: &Program, cwd: &Path, script: &ShellCommand<'_>) -> Option<Command> {
        const PROFILE: &str = "route_codex_checks";
        let loopback = self.loopback_profile();
        let mut variables = script.variables.to_vec();
        if loopback.is_some() {
            // This tells the script around the command to make sure that Codex's network proxy is in force.
            variables.push("ROUTE_CODEX_LOOPBACK=1".into());
        }
        let (shell, arguments) = system::shell(script.banner, script.text, &variables, self.shell_snapshot.as_deref())
            .or_log("cannot prepare a shell for a command")?;
        let mut command = if self.is_restricted() || self.environment_policy.is_some() {
            let mut command = program.command();
            command.arg("sandbox").args(self.environment_policy.iter().flatten());
            if let Some(profile) = loopback {
                command.args(["--enable", "network_proxy", "-P", PROFILE]);
                command.args(Override::new("default_permissions", PROFILE).arguments());
                command.args(Override::new(&format!("permissions.{PROFILE}"), profile).arguments());
            } else {
                // An `external` profile is passed as `disabled`, or `codex sandbox` would confine the command.
                let profile = if self.is_restricted() { &self.profile } else { &Self::unrestricted().profile };
                let state = json!({"permissionProfile": profile, "sandboxCwd": Url::from_directory_path(cwd).ok()?});
                command.args(["--sandbox-state-json", &state.to_string()]);
            }
            command.arg("--").arg(shell);
            command
        } else {
            program.with_run_environment(Command::new(shell))
        };
        command.args(arguments).current_dir(cwd);
        Some(process::under(&self.wrapper, command))
    }
}

/// A command line for [`Rights::shell`] to run, with its banner and variables.
pub struct ShellCommand<'a> {
    /// A line that is printed from inside the sandbox before the script runs, which shows that the sandbox started.
    pub banner: &'a str,
    /// The command line, for the shell.
    pub text: &'a str,
    /// Variables, each as `NAME=VALUE`. They are set inside the sandbox, where no environment policy can drop them.
    pub variables: &'a [String],
}

/// What Codex has told the model about where the agent works: its folder, its sandbox and its network.
///
/// A later message restates only what has changed, so each field is `None` until it is stated. See [`Self::update`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surroundings {
    pub cwd: Option<PathBuf>,
    /// The text of the `<permission_profile>` element.
    profile: Option<String>,
    /// Whether commands may use the network.
    network: Option<bool>,
    /// The text of the `<workspace_roots>` element, which lists the folders of `--add-dir` even when there is no
    /// sandbox.
    roots: Option<String>,
}

impl Surroundings {
    /// Takes what one part of a message says, if it is Codex's description of the environment or of the permissions.
    pub fn learn(&mut self, text: &str) {
        if text.starts_with("<environment_context>") {
            self.cwd = text_between(text, "<cwd>", "</cwd>").map(|path| unescape_xml(path).into());
            self.profile = text_between(text, "<permission_profile ", "</filesystem>").map(Into::into);
            self.roots = text_between(text, "<workspace_roots>", "</workspace_roots>").map(Into::into);
        } else if text.starts_with("<permissions instructions>") {
            self.network = text_between(text, "Network access is ", ".").map(|access| access == "enabled");
        }
    }

    /// Takes over whatever a later message stated, and keeps the rest.
    pub fn update(&mut self, later: &Self) {
        self.cwd = later.cwd.clone().or(self.cwd.take());
        self.profile = later.profile.clone().or(self.profile.take());
        self.network = later.network.or(self.network);
        self.roots = later.roots.clone().or(self.roots.take());
    }

    /// Whether the session is unconfined, or may write to some named path. False if Codex has not said.
    pub fn can_write(&self) -> bool {
        let Some(profile) = &self.profile else { return false };
        let is_confined = profile.contains(r#"<file_system type="restricted""#);
        !is_confined || profile.contains(r#"access="write"><path>"#)
    }

    /// The workspace roots, and the paths that the permission profile lets the session write to.
    pub fn writable_roots(&self) -> Vec<PathBuf> {
        static ROOT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?:<root>|<entry access="write"[^>]*><path>)([^<]*)<"#));

        let named = self.roots.iter().chain(&self.profile).flat_map(|element| ROOT.captures_iter(element));
        named.map(|found| unescape_xml(&found[1]).into()).collect()
    }
}

/// Whether any config of Codex's that holds in a folder mentions its network proxy, or cannot be read and so might.
fn may_configure_network_proxy(codex_home: &Path, folder: &Path) -> bool {
    let shared = [codex_home.to_owned(), system::codex_config_folder()];
    let folders = shared.into_iter().chain(folder.ancestors().map(|above| above.join(".codex")));
    let files = folders.flat_map(|folder| folder.read_dir()).flatten().flatten().map(|entry| entry.path());
    let mut configs = files.filter(|file| file.extension().is_some_and(|ending| ending == "toml"));
    configs.any(|file| {
        let text = files::read_text(&file).or_log("cannot look for a network proxy in Codex's config");
        text.is_none_or(|text| ["network_proxy", "experimental_network"].iter().any(|key| text.contains(key)))
    })
}

/// Converts the `<entry>` elements of a `<permission_profile>` to the JSON that `codex sandbox` takes.
fn entries_in_context(profile: &str) -> Vec<Value> {
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"<entry access="([a-z]+)"[^>]*><(special|path|glob)>([^<]*)<"#));

    let mut entries = Vec::new();
    for (_, [access, kind, place]) in ENTRY.captures_iter(profile).map(|found| found.extract()) {
        let place = unescape_xml(place);
        let mut entry = match kind {
            "special" => special_entry(place.trim_start_matches(':'), access),
            "glob" => json!({"path": {"type": "glob_pattern", "pattern": place}, "access": access}),
            _ => path_entry(Path::new(&place), access),
        };
        if kind == "path" && access == "read" {
            // Without this, the sandbox would create the folders that it protects, such as `.codex`.
            entry["missing_path_behavior"] = "skip".into();
        }
        entries.push(entry);
    }
    entries
}

/// The file rights for a profile that lists none: to read anywhere, and to write in the temporary folders.
fn default_entries() -> Vec<Value> {
    vec![special_entry("root", "read"), special_entry("slash_tmp", "write"), special_entry("tmpdir", "write")]
}

/// A profile's entry for a place that Codex knows by a keyword, such as `root` or `tmpdir`.
fn special_entry(kind: &str, access: &str) -> Value {
    json!({"path": {"type": "special", "value": {"kind": kind}}, "access": access})
}

/// A profile's entry that gives `read`, `write` or `none` access to a path.
fn path_entry(path: &Path, access: &str) -> Value {
    json!({"path": {"type": "path", "path": path.to_string_lossy()}, "access": access})
}

fn text_between<'a>(text: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    Some(text.split_once(opening)?.1.split_once(closing)?.0)
}

fn unescape_xml(xml: &str) -> String {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    entities.iter().fold(xml.to_owned(), |text, (entity, plain)| text.replace(entity, plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_config_that_cannot_be_read_may_open_the_network_proxy() {
        let home = tempfile::tempdir().unwrap();
        let config = home.path().join("config.toml");
        std::fs::write(&config, "# Nothing.\n").unwrap();
        assert!(!may_configure_network_proxy(home.path(), home.path()));
        std::fs::write(&config, "# Nothing.\n".repeat(200_000)).unwrap();
        assert!(may_configure_network_proxy(home.path(), home.path()));
    }
}
