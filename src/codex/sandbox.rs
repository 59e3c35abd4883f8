//! A session's rights, and running a command with them.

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
use crate::platform::{files, process, system};
use crate::terms::ThreadId;

/// What a conversation's context says of where the agent works. Later context restates only what changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surroundings {
    pub cwd: Option<PathBuf>,
    /// The `<permission_profile>` element.
    profile: Option<String>,
    network: Option<bool>,
    /// The `<workspace_roots>` element, which has those of `--add-dir` even when there is no sandbox.
    roots: Option<String>,
}

impl Surroundings {
    pub fn learn(&mut self, text: &str) {
        if text.starts_with("<environment_context>") {
            self.cwd = between(text, "<cwd>", "</cwd>").map(|path| unescape(path).into());
            self.profile = between(text, "<permission_profile ", "</filesystem>").map(Into::into);
            self.roots = between(text, "<workspace_roots>", "</workspace_roots>").map(Into::into);
        } else if text.starts_with("<permissions instructions>") {
            self.network = between(text, "Network access is ", ".").map(|access| access == "enabled");
        }
    }

    pub fn update(&mut self, later: &Self) {
        self.cwd = later.cwd.clone().or(self.cwd.take());
        self.profile = later.profile.clone().or(self.profile.take());
        self.network = later.network.or(self.network);
        self.roots = later.roots.clone().or(self.roots.take());
    }

    /// False also where Codex has not said.
    pub fn can_write(&self) -> bool {
        let is_confined = |profile: &String| profile.contains(r#"<file_system type="restricted""#);
        self.profile
            .as_ref()
            .is_some_and(|profile| !is_confined(profile) || profile.contains(r#"access="write"><path>"#))
    }

    /// The folders that are named as the session's to write in.
    pub fn writable_roots(&self) -> Vec<PathBuf> {
        static ROOT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?:<root>|<entry access="write"[^>]*><path>)([^<]*)<"#));

        let named = self.roots.iter().chain(&self.profile).flat_map(|element| ROOT.captures_iter(element));
        named.map(|found| unescape(&found[1]).into()).collect()
    }
}

/// What a command may reach: files, the network and environment variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Rights {
    /// Codex's permission profile. Codex calls it opaque, so it is passed on as it came.
    profile: Value,
    /// The arguments that give `codex sandbox` a session's `shell_environment_policy`.
    environment_policy: Option<Vec<OsString>>,
    /// Where Codex keeps what the user's start-up files did to the session's shell.
    shell_snapshot: Option<PathBuf>,
    /// Whether a command that has no network is to be given a loopback.
    wants_loopback: bool,
    /// A program, with its arguments, that starts the sandbox.
    wrapper: Vec<OsString>,
}

/// A command line for the shell, and what goes with it.
pub struct Script<'a> {
    /// Printed first, from inside the sandbox.
    pub banner: &'a str,
    pub text: &'a str,
    /// Variables, each as `NAME=VALUE`. They are set inside the sandbox, where no environment policy can drop them.
    pub variables: &'a [String],
}

impl Rights {
    /// From a permission profile, such as the one in a session's log.
    pub fn new(profile: Value) -> Self {
        Self { profile, environment_policy: None, shell_snapshot: None, wants_loopback: false, wrapper: Vec::new() }
    }

    /// From what the model was told, for a session that keeps no log.
    pub fn from_context(surroundings: &Surroundings) -> Option<Self> {
        static ENTRY: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"<entry access="([a-z]+)"[^>]*><(special|path|glob)>([^<]*)<"#));

        let profile = surroundings.profile.as_deref()?;
        let kind = between(profile, "type=\"", "\"")?;
        let network = if surroundings.network == Some(true) { "enabled" } else { "restricted" };
        let entry = |(_, [access, kind, place]): (&str, [&str; 3])| {
            let place = unescape(place);
            let path = match kind {
                "special" => {
                    json!({"type": "special", "value": {"kind": place.trim_start_matches(':')}})
                }
                "glob" => json!({"type": "glob_pattern", "pattern": place}),
                _ => json!({"type": "path", "path": place}),
            };
            let mut entry = json!({"path": path, "access": access});
            if (kind, access) == ("path", "read") {
                // Or the sandbox would create the folders that it protects, such as `.codex`.
                entry["missing_path_behavior"] = "skip".into();
            }
            entry
        };
        let entries: Vec<Value> = ENTRY.captures_iter(profile).map(|found| entry(found.extract())).collect();
        let file_system = match between(profile, "<file_system type=\"", "\"") {
            Some("unrestricted") => json!({"type": "unrestricted"}),
            _ => json!({"type": "restricted", "entries": entries}),
        };
        Some(Self::new(match kind {
            "managed" => json!({"type": kind, "file_system": file_system, "network": network}),
            _ => json!({"type": kind, "network": network}),
        }))
    }

    pub fn confined(Confinement { writable, hidden }: &Confinement) -> Self {
        let mut entries = vec![special("root", "read")];
        entries.extend(writable.iter().map(|folder| entry(folder, "write")));
        entries.extend(hidden.iter().map(|path| entry(path, "none")));
        let file_system = json!({"type": "restricted", "entries": entries});
        Self::new(json!({"type": "managed", "file_system": file_system, "network": "restricted"}))
    }

    pub fn unrestricted() -> Self {
        Self::new(json!({"type": "disabled"}))
    }

    pub fn with_network(mut self) -> Self {
        if let Some(network) = self.profile.get_mut("network") {
            *network = "enabled".into();
        }
        self
    }

    /// Asks for a loopback, where these rights give no network. Codex makes one with its proxy, and adds whatever the
    /// user's config lets through that. So none is asked for if any config speaks of it.
    pub fn with_loopback(self, codex_home: &Path, folder: &Path) -> Self {
        let shared = [codex_home.to_owned(), system::codex_config_folder()];
        let folders = shared.into_iter().chain(folder.ancestors().map(|above| above.join(".codex")));
        let files = folders.flat_map(|folder| folder.read_dir()).flatten().flatten().map(|entry| entry.path());
        let mut configs = files.filter(|file| file.extension().is_some_and(|ending| ending == "toml"));
        let speaks_of_it = |file: PathBuf| {
            let text = files::read_text(&file).unwrap_or_default();
            ["network_proxy", "experimental_network"].iter().any(|key| text.contains(key))
        };
        Self { wants_loopback: system::SANDBOX_OFFERS_LOOPBACK && !configs.any(speaks_of_it), ..self }
    }

    pub fn without_loopback(&self) -> Self {
        Self { wants_loopback: false, ..self.clone() }
    }

    pub fn started_by(self, wrapper: Vec<OsString>) -> Self {
        Self { wrapper, ..self }
    }

    /// Whether a command can open no socket at all, not even a local one.
    pub fn lacks_sockets(&self) -> bool {
        self.lacks_network() && self.loopback_profile().is_none()
    }

    pub fn has_loopback(&self) -> bool {
        self.loopback_profile().is_some()
    }

    fn lacks_network(&self) -> bool {
        self.is_restricted() && self.profile["network"] != "enabled"
    }

    /// These rights with a loopback, as a profile of Codex's config. `None` if none is wanted, or if that language cannot
    /// give exactly the same rights to files.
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
            if granted["missing_path_behavior"] != "skip" || Path::new(&key).exists() {
                file_rights.insert(key, access.into());
            }
        }
        let mut network = table("enabled", true);
        network.insert("allow_local_binding".into(), true.into());
        Some(table("filesystem", file_rights).into_iter().chain(table("network", network)).collect())
    }

    /// Codex reads its config files by itself, but has to be told again what the command line said.
    pub fn with_environment_of(mut self, invocation: &Invocation) -> Self {
        let given = invocation.overrides.iter().filter(|given| given.key.starts_with("shell_environment_policy"));
        let profile = invocation.profile.iter().flat_map(|name| ["-p".into(), name.into()]);
        self.environment_policy = Some(given.flat_map(Override::arguments).chain(profile).collect());
        self
    }

    /// There is none if Codex's `shell_snapshot` feature is off, and then its commands have a plain login shell.
    pub fn with_shell_of(self, thread: &ThreadId, codex_home: &Path) -> Self {
        let prefix = format!("{thread}.");
        let is_its = |name: &str| name.starts_with(&prefix) && name.ends_with(".sh");
        let files = std::fs::read_dir(codex_home.join("shell_snapshots")).into_iter().flatten().flatten();
        let newest = files
            .filter(|file| file.file_name().to_str().is_some_and(is_its))
            .max_by_key(|file| file.metadata().and_then(|metadata| metadata.modified()).ok());
        Self { shell_snapshot: newest.map(|file| file.path()), ..self }
    }

    /// These rights, narrowed for work in the twin of a project: only the twin and the temporary folders
    /// can be written, and the `hidden` files cannot be read.
    pub fn for_twin(&self, twin: &Path, project: &Path, hidden: &[PathBuf]) -> Self {
        let mut entries = self.profile["file_system"]["entries"].as_array().cloned().unwrap_or_else(reading_anywhere);
        for granted in entries.iter_mut().filter(|granted| granted["access"] == "write") {
            if !matches!(granted["path"]["value"]["kind"].as_str(), Some("slash_tmp" | "tmpdir")) {
                granted["access"] = "read".into();
            }
        }
        // The project may itself lie in a temporary folder.
        entries.extend([entry(project, "read"), entry(twin, "write")]);
        entries.extend(hidden.iter().map(|file| entry(file, "none")));
        let network = self.profile["network"].as_str().unwrap_or("enabled");
        let file_system = json!({"type": "restricted", "entries": entries});
        let profile = json!({"type": "managed", "file_system": file_system, "network": network});
        Self { profile, ..self.clone() }
    }

    pub fn profile(&self) -> &Value {
        &self.profile
    }

    pub fn is_read_only(&self) -> bool {
        let entries = self.profile["file_system"]["entries"].as_array();
        self.is_restricted() && entries.is_some_and(|entries| entries.iter().all(|entry| entry["access"] != "write"))
    }

    pub fn is_restricted(&self) -> bool {
        !matches!(self.profile["type"].as_str(), Some("disabled" | "external"))
    }

    /// A command that runs a script, confined as the agent's own commands would be.
    pub fn shell(&self, program: &Program, cwd: &Path, script: &Script<'_>) -> Option<Command> {
        const PROFILE: &str = "route_codex_checks";
        let loopback = self.loopback_profile();
        let mut variables = script.variables.to_vec();
        variables.extend(loopback.is_some().then(|| "ROUTE_CODEX_LOOPBACK=1".into()));
        let (shell, arguments) =
            system::shell(script.banner, script.text, &variables, self.shell_snapshot.as_deref()).ok()?;
        let mut command = if self.is_restricted() || self.environment_policy.is_some() {
            let mut command = program.command();
            command.arg("sandbox").args(self.environment_policy.iter().flatten());
            if let Some(profile) = loopback {
                command.args(["--enable", "network_proxy", "-P", PROFILE]);
                command.args(Override::new("default_permissions", PROFILE).arguments());
                command.args(Override::new(&format!("permissions.{PROFILE}"), profile).arguments());
            } else {
                // `codex sandbox` would confine a command whose sandbox is `external`.
                let profile = if self.is_restricted() { &self.profile } else { &Self::unrestricted().profile };
                let state = json!({"permissionProfile": profile, "sandboxCwd": Url::from_directory_path(cwd).ok()?});
                command.args(["--sandbox-state-json", &state.to_string()]);
            }
            command.arg("--").arg(shell);
            command
        } else {
            program.without_secrets(Command::new(shell))
        };
        command.args(arguments).current_dir(cwd);
        Some(process::under(&self.wrapper, command))
    }
}

/// And writing in the temporary folders.
fn reading_anywhere() -> Vec<Value> {
    vec![special("root", "read"), special("slash_tmp", "write"), special("tmpdir", "write")]
}

fn special(kind: &str, access: &str) -> Value {
    json!({"path": {"type": "special", "value": {"kind": kind}}, "access": access})
}

fn entry(path: &Path, access: &str) -> Value {
    json!({"path": {"type": "path", "path": path.to_string_lossy()}, "access": access})
}

fn between<'a>(text: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    Some(text.split_once(opening)?.1.split_once(closing)?.0)
}

fn unescape(xml: &str) -> String {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    entities.iter().fold(xml.to_owned(), |text, (entity, plain)| text.replace(entity, plain))
}
