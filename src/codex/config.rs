//! The few of Codex's settings that concern us.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::platform::files;
use crate::terms::Effort;

/// One layer of Codex's configuration, or several merged.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub model: Option<String>,
    pub model_reasoning_effort: Option<String>,
    pub model_provider: Option<String>,
    pub model_catalog_json: Option<PathBuf>,
    pub openai_base_url: Option<String>,
    pub chatgpt_base_url: Option<String>,
    pub model_providers: BTreeMap<String, Provider>,
    pub mcp_servers: BTreeMap<String, IgnoredAny>,
    pub shell_environment_policy: ShellPolicy,
    projects: BTreeMap<PathBuf, Project>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Provider {
    pub base_url: Option<String>,
    pub env_key: Option<String>,
    pub requires_openai_auth: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct ShellPolicy {
    pub exclude: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Project {
    trust_level: Option<String>,
}

impl Config {
    /// This layer, with its gaps filled from a weaker one.
    pub fn over(mut self, weaker: Self) -> Self {
        for (id, below) in weaker.model_providers {
            let provider = self.model_providers.entry(id).or_default();
            provider.base_url = provider.base_url.take().or(below.base_url);
            provider.env_key = provider.env_key.take().or(below.env_key);
            provider.requires_openai_auth = provider.requires_openai_auth.or(below.requires_openai_auth);
        }
        let exclude = self.shell_environment_policy.exclude.or(weaker.shell_environment_policy.exclude);
        Self {
            model: self.model.or(weaker.model),
            model_reasoning_effort: self.model_reasoning_effort.or(weaker.model_reasoning_effort),
            model_provider: self.model_provider.or(weaker.model_provider),
            model_catalog_json: self.model_catalog_json.or(weaker.model_catalog_json),
            openai_base_url: self.openai_base_url.or(weaker.openai_base_url),
            chatgpt_base_url: self.chatgpt_base_url.or(weaker.chatgpt_base_url),
            model_providers: self.model_providers,
            mcp_servers: weaker.mcp_servers.into_iter().chain(self.mcp_servers).collect(),
            shell_environment_policy: ShellPolicy { exclude },
            projects: weaker.projects.into_iter().chain(self.projects).collect(),
        }
    }
}

/// Two of the efforts that a user can choose are modes, which Codex sends under other names.
pub fn effort_on_the_wire(chosen: &str) -> Effort {
    match chosen {
        "ultra" => Effort::Xhigh,
        _ => Effort::named(chosen),
    }
}

/// The nearest folder that holds `.git`, or else the folder itself.
pub fn project_root(folder: &Path) -> &Path {
    folder.ancestors().find(|candidate| candidate.join(".git").exists()).unwrap_or(folder)
}

/// Whether the user has told Codex to trust a folder. It is read afresh, because the TUI asks
/// for trust after it has started.
pub fn trusts(codex_home: &Path, folder: &Path) -> bool {
    let config: Config = files::read_toml(&codex_home.join("config.toml")).unwrap_or_default();
    let root = project_root(folder);
    let candidates = [Some(folder.to_owned()), Some(root.to_owned()), main_checkout(root)];
    let level = candidates.into_iter().flatten().find_map(|candidate| {
        let same = |path: &Path| path == candidate || path.canonicalize().is_ok_and(|path| path == candidate);
        config.projects.iter().find(|(path, _)| same(path))?.1.trust_level.clone()
    });
    level.as_deref() == Some("trusted")
}

/// The checkout that a linked worktree belongs to, whose trust and privacy it shares.
pub fn main_checkout(root: &Path) -> Option<PathBuf> {
    let pointer = files::read_text(&root.join(".git")).ok()?;
    let git_folder = root.join(pointer.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    let worktrees = git_folder.parent().filter(|folder| folder.ends_with(".git/worktrees"))?;
    Some(worktrees.parent()?.parent()?.to_owned())
}
