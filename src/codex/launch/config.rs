//! Reads the few of Codex's settings that concern us.
//!
//! It also says where a project begins and whether Codex trusts it, since that decides which config files apply.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::codex::catalog::ModelSettings;
use crate::platform::files::{self, RealPath};

/// The id of Codex's default provider, whose URL is set by `openai_base_url` and not in `model_providers`.
pub const BUILT_IN_PROVIDER: &str = "openai";

/// One layer of Codex's configuration, or several merged by [`Self::over`]. The fields have the names of Codex's keys.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CodexConfig {
    pub model: Option<String>,
    pub model_reasoning_effort: Option<String>,
    pub model_provider: Option<String>,
    /// A file that replaces Codex's catalog of models.
    pub model_catalog_json: Option<PathBuf>,
    pub openai_base_url: Option<String>,
    /// The URL at which Codex asks about a ChatGPT account.
    pub chatgpt_base_url: Option<String>,
    pub model_providers: BTreeMap<String, ModelProvider>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub shell_environment_policy: ShellPolicy,
    /// The hooks of this layer alone. They are not merged, since Codex runs the hooks of every layer.
    pub hooks: toml::Table,
    projects: BTreeMap<PathBuf, ProjectTrust>,
    tui: TuiSettings,
    features: Features,
}

impl CodexConfig {
    /// The id of the provider in use.
    pub fn provider(&self) -> &str {
        self.model_provider.as_deref().unwrap_or(BUILT_IN_PROVIDER)
    }

    /// The base URL that is configured for a provider, if any is.
    pub fn base_url_of(&self, provider: &str) -> Option<&str> {
        match provider {
            BUILT_IN_PROVIDER => self.openai_base_url.as_deref(),
            own => self.model_providers.get(own)?.base_url.as_deref(),
        }
    }

    /// The environment variables that Codex is told to read, for any provider or server.
    pub fn variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        for provider in self.model_providers.values() {
            names.extend(provider.env_key.iter().chain(provider.env_http_headers.values()).cloned());
        }
        for server in self.mcp_servers.values() {
            names.extend(server.bearer_token_env_var.iter().chain(server.env_http_headers.values()).cloned());
        }
        for passed_on in self.mcp_servers.values().flat_map(|server| server.env_vars.iter().flatten()) {
            let name = passed_on.get("name").unwrap_or(passed_on);
            names.extend(name.as_str().map(String::from));
        }
        names
    }

    /// Whether the user has set up a status line, or turned off the feature that ours needs.
    pub fn claims_the_status_line(&self) -> bool {
        let TuiSettings { status_line, status_line_provider, status_line_use_colors } = self.tui;
        status_line.or(status_line_provider).or(status_line_use_colors).is_some()
            || self.features.tui_extensions_statusline == Some(false)
    }

    /// This layer, with its gaps filled from a weaker one.
    pub fn over(mut self, weaker: Self) -> Self {
        for (id, below) in weaker.model_providers {
            let provider = self.model_providers.entry(id).or_default();
            provider.base_url = provider.base_url.take().or(below.base_url);
            provider.env_key = provider.env_key.take().or(below.env_key);
            fill_gaps(&mut provider.env_http_headers, below.env_http_headers);
            provider.requires_openai_auth = provider.requires_openai_auth.or(below.requires_openai_auth);
        }
        for (name, below) in weaker.mcp_servers {
            let server = self.mcp_servers.entry(name).or_default();
            server.bearer_token_env_var = server.bearer_token_env_var.take().or(below.bearer_token_env_var);
            fill_gaps(&mut server.env_http_headers, below.env_http_headers);
            server.env_vars = server.env_vars.take().or(below.env_vars);
        }
        fill_gaps(&mut self.projects, weaker.projects);
        let exclude = self.shell_environment_policy.exclude.or(weaker.shell_environment_policy.exclude);
        Self {
            model: self.model.or(weaker.model),
            model_reasoning_effort: self.model_reasoning_effort.or(weaker.model_reasoning_effort),
            model_provider: self.model_provider.or(weaker.model_provider),
            model_catalog_json: self.model_catalog_json.or(weaker.model_catalog_json),
            openai_base_url: self.openai_base_url.or(weaker.openai_base_url),
            chatgpt_base_url: self.chatgpt_base_url.or(weaker.chatgpt_base_url),
            model_providers: self.model_providers,
            mcp_servers: self.mcp_servers,
            shell_environment_policy: ShellPolicy { exclude },
            hooks: self.hooks,
            projects: self.projects,
            tui: TuiSettings {
                status_line: self.tui.status_line.or(weaker.tui.status_line),
                status_line_provider: self.tui.status_line_provider.or(weaker.tui.status_line_provider),
                status_line_use_colors: self.tui.status_line_use_colors.or(weaker.tui.status_line_use_colors),
            },
            features: Features {
                tui_extensions_statusline: self
                    .features
                    .tui_extensions_statusline
                    .or(weaker.features.tui_extensions_statusline),
            },
        }
    }
}

/// The keys of `[tui]` that set up a status line. Only their presence matters to us.
#[derive(Clone, Debug, Default, Deserialize)]
struct TuiSettings {
    status_line: Option<IgnoredAny>,
    status_line_provider: Option<IgnoredAny>,
    status_line_use_colors: Option<IgnoredAny>,
}

/// The one key of `[features]` that we read.
#[derive(Clone, Debug, Default, Deserialize)]
struct Features {
    tui_extensions_statusline: Option<bool>,
}

/// A provider of models that the user has configured, such as a gateway.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct ModelProvider {
    pub base_url: Option<String>,
    /// The variable that holds the provider's API key.
    env_key: Option<String>,
    /// The headers to send, each with the name of the variable that holds its value.
    #[serde(default)]
    env_http_headers: BTreeMap<String, String>,
    /// Whether the provider takes Codex's own sign-in.
    pub requires_openai_auth: Option<bool>,
}

/// An MCP server in the config, of which we read only the variables that it needs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct McpServer {
    bearer_token_env_var: Option<String>,
    env_http_headers: BTreeMap<String, String>,
    /// The variables that Codex passes on to the server. Each is a name, or a table with a `name`.
    env_vars: Option<Vec<serde_json::Value>>,
}

/// Codex's `shell_environment_policy`, which says what variables the agent's commands get.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct ShellPolicy {
    /// The variables that are hidden from the agent's commands.
    pub exclude: Option<Vec<String>>,
}

/// A folder's entry in `[projects]`, where Codex notes whether the user trusts it.
#[derive(Clone, Debug, Deserialize)]
struct ProjectTrust {
    trust_level: Option<String>,
}

/// Whether a folder is the root of a git checkout. An empty `.git` does not count: Codex's sandbox leaves one in each
/// writable folder while a command runs.
pub fn is_repository(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.join("HEAD").exists() || git.metadata().is_ok_and(|pointer| pointer.is_file() && pointer.len() > 0)
}

/// The root of the project that a folder is in: the nearest repository, or else the folder itself.
pub fn project_root(folder: &Path) -> &Path {
    folder.ancestors().find(|candidate| is_repository(candidate)).unwrap_or(folder)
}

/// Whether the user has told Codex to trust a folder. The first setting found decides: that of the folder, of its
/// project, or of the project's main checkout.
///
/// The config is read afresh each time, because the TUI asks for trust after it has started.
pub fn trusts(codex_home: &Path, folder: &Path) -> bool {
    let config: CodexConfig = files::read_toml(&codex_home.join("config.toml")).unwrap_or_default();
    let root = project_root(folder);
    let candidates = [Some(folder.to_owned()), Some(root.to_owned()), main_checkout(root)];
    let level = candidates.into_iter().flatten().find_map(|candidate| {
        let same = |path: &Path| path == candidate || path.real_path().is_ok_and(|path| path == candidate);
        config.projects.iter().find(|(path, _)| same(path))?.1.trust_level.clone()
    });
    level.as_deref() == Some("trusted")
}

/// What a project's own config files say of the model, the nearest to `folder` first. Empty unless the project is
/// trusted.
pub fn project_model(codex_home: &Path, folder: &Path) -> ModelSettings {
    let root = project_root(folder);
    let inside = folder.ancestors().take_while(|above| above.starts_with(root));
    let layers = inside.filter_map(|above| files::read_toml(&above.join(".codex/config.toml")).ok());
    match layers.reduce(CodexConfig::over) {
        Some(config) if trusts(codex_home, folder) => {
            ModelSettings { model: config.model, effort: config.model_reasoning_effort }
        }
        _ => ModelSettings::default(),
    }
}

/// The checkout that a linked worktree belongs to, whose trust and privacy it shares.
pub fn main_checkout(root: &Path) -> Option<PathBuf> {
    let git_folder = pointed_git_folder(root)?;
    let worktrees = git_folder.parent().filter(|folder| folder.ends_with(".git/worktrees"))?;
    Some(worktrees.parent()?.parent()?.to_owned())
}

/// Whether `git worktree add` made this folder. A submodule has a `.git` file too, but shares no repository.
pub fn is_linked_worktree(folder: &Path) -> bool {
    pointed_git_folder(folder).is_some_and(|git_folder| git_folder.join("commondir").exists())
}

/// The folder that a checkout's `.git` names, if that is a file.
fn pointed_git_folder(root: &Path) -> Option<PathBuf> {
    let pointer = files::read_text(&root.join(".git")).ok()?;
    root.join(pointer.strip_prefix("gitdir:")?.trim()).real_path().ok()
}

/// Adds the entries of a weaker layer's table that a stronger one lacks, which is how Codex merges tables.
fn fill_gaps<Key: Ord, Value>(table: &mut BTreeMap<Key, Value>, weaker: BTreeMap<Key, Value>) {
    for (key, value) in weaker {
        table.entry(key).or_insert(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables_of(stronger: &str, weaker: &str) -> Vec<String> {
        let [stronger, weaker] = [stronger, weaker].map(|text| toml::from_str::<CodexConfig>(text).unwrap());
        stronger.over(weaker).variables()
    }

    #[test]
    fn the_stronger_layer_names_a_headers_variable() {
        let header = |variable| format!("model_providers.own.env_http_headers.X-Key = '{variable}'");
        assert_eq!(variables_of(&header("STRONGER"), &header("WEAKER")), ["STRONGER"]);
    }

    #[test]
    fn a_server_keeps_the_variables_that_a_stronger_layer_leaves_alone() {
        let server =
            "[mcp_servers.x]\nbearer_token_env_var = 'TOKEN'\nenv_http_headers.A = 'HEADER'\nenv_vars = ['PASSED']";
        assert_eq!(variables_of("mcp_servers.x.enabled = true", server), ["TOKEN", "HEADER", "PASSED"]);
        assert_eq!(variables_of("mcp_servers.x.env_vars = []", server), ["TOKEN", "HEADER"]);
    }
}
