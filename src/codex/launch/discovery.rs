//! Learning from Codex what it would do with a command line.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::app_server::{Account, AccountReply, AppServer, Feature, Layer, LayerName, ListedHook};
use super::arguments::Invocation;
use super::config::CodexConfig;
use super::discovery_cache::Cache;
use super::overrides::Override;
use super::program::Program;
use crate::codex::account;
use crate::codex::catalog::{Catalog, ModelSettings};
use crate::codex::upstream::Upstream;
use crate::codex::{hooks, status_line};
use crate::platform::home::Home;
use crate::platform::{files, process};
use crate::terms::{AccountDigest, Pair, SignIn};

const TIMEOUT: Duration = Duration::from_secs(60);

/// What is serialized holds no secret, so that it can be cached.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discovery {
    pub version: String,
    pub sign_in: SignIn,
    /// Which account is signed in, if it is a ChatGPT login.
    pub account: Option<AccountDigest>,
    pub upstream: Upstream,
    pub catalog: Catalog,
    /// The names of the variables that Codex has to keep, for its providers and servers.
    pub needed_variables: Vec<String>,
    /// Variables that the user hides from the agent's commands.
    pub hidden_variables: Vec<String>,
    /// The servers that Codex would start outside any project.
    pub mcp_servers: Vec<String>,
    pub subcommands: Vec<String>,
    pub has_daemon: bool,
    /// Whether we can draw the TUI's status line with no warning, and with nothing of the user's displaced.
    pub status_line_is_free: bool,
    /// Whether a hook of the user's may refuse a prompt, which then must go nowhere.
    pub screens_prompts: bool,
    /// By which each of the user's hooks can be turned off. Codex does not list those of a profile.
    pub hook_keys: Vec<String>,
    pub knows_all_hooks: bool,
    pub hooks: Hooks,
    /// Whether an administrator's base URL would beat the one that leads Codex to us.
    pub url_is_managed: bool,
    /// The user's, and those of any wrapper between us and Codex. A command may hold a secret.
    #[serde(skip)]
    pub command_line_hooks: toml::Table,
    /// The whole catalog, if Codex may fetch it from its own URL but not from ours.
    fetched_catalog: Option<String>,
    pub default_model: ModelSettings,
    /// A digest of all that this was learnt from, to tell when it is out of date.
    pub fingerprint: u64,
}

/// Whether Codex will run a hook of ours.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hooks {
    On,
    Off,
    OnlyManaged,
}

impl Discovery {
    pub async fn of(program: &Program, invocation: &Invocation, cwd: &Path, home: &Home) -> Result<Self> {
        let cache = Cache::of(program, invocation, cwd, home);
        if let Some(known) = cache.load() {
            return Ok(known);
        }
        let asked = tokio::time::timeout(TIMEOUT, Self::ask(program, invocation, cwd, cache.fingerprint)).await;
        let discovery = asked.context("Codex did not describe its setup within a minute")??;
        let login_is_known = cache.login_is_visible || discovery.sign_in == SignIn::Provider;
        if login_is_known && !discovery.upstream.url_may_hold_a_secret() && discovery.command_line_hooks.is_empty() {
            cache.store(&discovery);
        }
        Ok(discovery)
    }

    /// What a discovery's would be now.
    pub fn fingerprint(program: &Program, invocation: &Invocation, cwd: &Path, home: &Home) -> u64 {
        Cache::of(program, invocation, cwd, home).fingerprint
    }

    async fn ask(program: &Program, invocation: &Invocation, cwd: &Path, fingerprint: u64) -> Result<Self> {
        // The commands that we ask refuse `--profile`, so its file is ours to lay in.
        let profile: Option<CodexConfig> =
            program.profile_file(invocation).map(|path| files::read_toml(&path)).transpose()?;
        let own_catalog = profile.as_ref().and_then(|profile| profile.model_catalog_json.as_ref());
        let own_catalog =
            own_catalog.map(|path| Override::new("model_catalog_json", &*program.home.join(path).to_string_lossy()));
        let codex = || {
            let mut command = program.command();
            let overrides = own_catalog.iter().chain(&invocation.overrides);
            command.current_dir(cwd).args(overrides.flat_map(Override::arguments));
            command
        };

        let mut server = AppServer::start(codex()).await?;
        let mut screens_prompts =
            profile.as_ref().is_some_and(|profile| profile.hooks.contains_key("UserPromptSubmit"));
        let mut knows_all_hooks = profile.as_ref().is_none_or(|profile| profile.hooks.keys().all(|key| key == "state"));
        let mut hook_keys = Vec::new();
        let mut status_line_is_free = false;
        let mut our_hooks = Hooks::On;
        let mut url_is_managed = false;
        let mut account_digest = None;
        let setup = async {
            let layers = server.layers(cwd).await?.layers;
            let flags = layers.iter().find(|layer| layer.name == LayerName::SessionFlags);
            let hooks = flags.map(|layer| layer.config.hooks.clone()).unwrap_or_default();
            let managed: Vec<CodexConfig> = layers
                .iter()
                .filter(|layer| layer.name == LayerName::Managed)
                .map(|layer| layer.config.clone())
                .collect();
            let (config, outside_projects) = merge(layers, profile, invocation);
            url_is_managed = managed.iter().any(|managed| managed.base_url_of(config.provider()).is_some());
            let (sign_in, account) = sign_in(&mut server, &config, program, invocation).await?;
            if sign_in == SignIn::Chatgpt {
                let workspace = account.workspace_routing.as_ref().and_then(|it| it.chatgpt_account_id.as_deref());
                account_digest = account::of_login(workspace, server.token().await.unwrap_or(None).as_deref());
            }
            let listed = server.hooks(cwd).await.ok();
            screens_prompts |= listed.as_ref().is_none_or(|hooks| hooks.iter().any(ListedHook::screens_prompts));
            knows_all_hooks &= listed.is_some();
            hook_keys.extend(listed.into_iter().flatten().map(|hook| hook.key));
            let features = server.features().await.unwrap_or_default();
            let feature = |name| features.iter().find(|feature| feature.name == name);
            let requirements = server.requirements().await;
            status_line_is_free = !config.claims_the_status_line()
                && feature(status_line::FEATURE).is_some_and(Feature::is_released)
                && matches!(requirements, Ok(None));
            if requirements.ok().flatten().is_some_and(|rules| rules.allow_managed_hooks_only == Some(true)) {
                our_hooks = Hooks::OnlyManaged;
            } else if feature(hooks::FEATURE).is_some_and(|hooks| !hooks.enabled) {
                our_hooks = Hooks::Off;
            }
            let version = server.version.clone();
            server.stop().await;
            anyhow::Ok((version, config, outside_projects, hooks, sign_in, account))
        };
        let catalog = async {
            let printed = process::stdout_of(codex().args(["debug", "models"]), b"").await?;
            let catalog: Catalog =
                serde_json::from_slice(&printed).context("Codex's model catalog is not understood")?;
            anyhow::Ok((catalog, String::from_utf8(printed)?))
        };
        let help = async { process::stdout_of(program.command().arg("--help"), b"").await };
        let ((version, config, outside_projects, hooks, sign_in, account), (catalog, printed), help) =
            tokio::try_join!(setup, catalog, help)?;

        let help = String::from_utf8_lossy(&help);
        let upstream = Upstream::of(&config, sign_in, account.workspace_routing)?;
        let may_be_fetched =
            upstream.base_url.scheme() == "https" && sign_in != SignIn::Chatgpt && config.model_catalog_json.is_none();
        // Codex refuses to start on a file with no model.
        let fetched_catalog = (may_be_fetched && !catalog.models.is_empty()).then_some(printed);
        Ok(Self {
            version,
            sign_in,
            account: account_digest,
            needed_variables: config.variables(),
            upstream,
            catalog,
            hidden_variables: config.shell_environment_policy.exclude.unwrap_or_default(),
            mcp_servers: outside_projects.mcp_servers.into_keys().collect(),
            subcommands: subcommands(&help),
            has_daemon: help.contains("--no-daemon"),
            status_line_is_free,
            screens_prompts,
            hook_keys,
            knows_all_hooks,
            hooks: our_hooks,
            url_is_managed,
            command_line_hooks: hooks,
            fetched_catalog,
            default_model: ModelSettings { model: config.model, effort: config.model_reasoning_effort },
            fingerprint,
        })
    }

    /// With an API key, Codex fetches a catalog from OpenAI or from a provider over HTTPS, but never from
    /// a URL like ours. This hands it the one that it would have had, as a file in the folder.
    pub fn keep_catalog(&self, folder: &Path) -> Result<Option<Override>> {
        let Some(catalog) = &self.fetched_catalog else { return Ok(None) };
        let file = folder.join("catalog.json");
        files::write_private(&file, catalog)?;
        Ok(Some(Override::new("model_catalog_json", &*file.to_string_lossy())))
    }

    /// The pair that a fresh thread is expected to start on.
    pub fn host(&self, invocation: &Invocation) -> Pair {
        let named = ModelSettings { model: invocation.named_model().map(Into::into), effort: None };
        named.over(&self.default_model).pair(&self.catalog)
    }
}

/// The configuration in force here, and the one in force outside any project.
fn merge(layers: Vec<Layer>, profile: Option<CodexConfig>, invocation: &Invocation) -> (CodexConfig, CodexConfig) {
    let (mut here, mut outside) = (CodexConfig::default(), CodexConfig::default());
    for mut layer in layers.into_iter().filter(|layer| layer.disabled_reason.is_none()) {
        if layer.name == LayerName::User {
            if invocation.has("--ignore-user-config") {
                continue;
            }
            layer.config = profile.clone().unwrap_or_default().over(layer.config);
        }
        if layer.name != LayerName::Project {
            outside = outside.over(layer.config.clone());
        }
        here = here.over(layer.config);
    }
    // A project may choose a model, but never where the user's credentials go.
    here.model_provider.clone_from(&outside.model_provider);
    here.model_providers.clone_from(&outside.model_providers);
    here.openai_base_url.clone_from(&outside.openai_base_url);
    here.chatgpt_base_url.clone_from(&outside.chatgpt_base_url);
    (here, outside)
}

async fn sign_in(
    server: &mut AppServer,
    config: &CodexConfig,
    program: &Program,
    invocation: &Invocation,
) -> Result<(SignIn, AccountReply)> {
    let own = config.model_provider.as_ref().and_then(|id| config.model_providers.get(id));
    if own.is_some_and(|provider| provider.requires_openai_auth != Some(true)) {
        return Ok((SignIn::Provider, AccountReply::default()));
    }
    if program.takes_key_from_environment(invocation) {
        return Ok((SignIn::ApiKey, AccountReply::default()));
    }
    let reply = server.account().await?;
    let sign_in = match reply.account {
        Some(Account::ApiKey) => SignIn::ApiKey,
        Some(Account::Chatgpt) => SignIn::Chatgpt,
        Some(Account::Other) => anyhow::bail!("Codex's kind of sign-in is not understood"),
        None => SignIn::Nobody,
    };
    Ok((sign_in, reply))
}

fn subcommands(help: &str) -> Vec<String> {
    let listing = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listing.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
