//! Learns from Codex itself what it would do with a command line, and sums that up as a [`Discovery`].
//!
//! Three commands run side by side: `codex app-server` for the config, the sign-in and the hooks, `codex debug models`
//! for the catalog, and `codex --help` for the subcommands.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::process::Command;
use xxhash_rust::xxh3::Xxh3;

use super::app_server::{
    Account, AccountReply, AppServer, ConfigLayer, Feature, LayerName, ListedHook, WorkspaceRouting,
};
use super::arguments::Invocation;
use super::cache::CacheFile;
use super::config::CodexConfig;
use super::overrides::Override;
use super::program::Program;
use crate::codex::catalog::{Catalog, ModelSettings};
use crate::codex::upstream::Upstream;
use crate::codex::{account, hooks, status_line};
use crate::platform::files::{self, RealPath};
use crate::platform::home::Home;
use crate::platform::stamp::Stamp;
use crate::platform::trace::OrLog;
use crate::platform::{process, system};
use crate::terms::{AccountDigest, Pair, SignIn};

const TIMEOUT: Duration = Duration::from_secs(60);

/// How Codex is set up for one command line in one folder: its sign-in, upstream, models, hooks and features.
///
/// A discovery is cached on disk, so no field that is serialized may hold a secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discovery {
    /// Codex's version.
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
    /// The names of the MCP servers that Codex would start outside any project.
    pub mcp_servers: Vec<String>,
    /// The subcommands that `codex --help` lists, which may include some that are newer than our own list.
    pub subcommands: Vec<String>,
    /// Whether this version of Codex has a daemon, and so takes `--no-daemon`.
    pub has_daemon: bool,
    /// Whether we can draw the TUI's status line with no warning, and with nothing of the user's displaced.
    pub status_line_is_free: bool,
    /// Whether a hook of the user's may refuse a prompt, which then must go nowhere.
    pub screens_prompts: bool,
    /// The keys by which the user's hooks can be turned off. Codex does not list the hooks of a profile.
    pub hook_keys: Vec<String>,
    /// Whether [`Self::hook_keys`] is complete: Codex listed its hooks, and the profile adds none.
    pub knows_all_hooks: bool,
    pub hooks: HookSupport,
    /// Whether an administrator's base URL would beat the one that leads Codex to us.
    pub url_is_managed: bool,
    /// The hooks that are given with `-c`, by the user or by a wrapper between us and Codex. They are never cached,
    /// since a hook's command may hold a secret.
    #[serde(skip)]
    pub command_line_hooks: toml::Table,
    /// The whole catalog as Codex printed it. It is kept only if Codex may have fetched it from the upstream, which it
    /// will not do through our proxy. See [`Self::keep_catalog`].
    fetched_catalog: Option<String>,
    /// The model and the effort that the config names.
    pub default_model: ModelSettings,
    /// A digest of all that the discovery was learnt from, to tell when it is out of date.
    pub fingerprint: u64,
}

/// Whether Codex will run a hook of ours.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum HookSupport {
    On,
    /// Codex's `hooks` feature is turned off.
    Off,
    /// An administrator allows only managed hooks.
    OnlyManaged,
}

impl Discovery {
    /// The discovery for a command line: from the cache if it is there, and else by asking Codex. A new one is cached
    /// unless it may hold a secret, or a change of its login could go unnoticed.
    pub async fn of(program: &Program, invocation: &Invocation, cwd: &Path, home: &Home) -> Result<Self> {
        let cache = cache_file(program, invocation, cwd, home);
        if let Some(known) = cache.load() {
            return Ok(known);
        }
        // A login in the system's keyring can change with no file changing, so the fingerprint would miss it.
        let fingerprint_covers_login =
            program.takes_key_from_environment(invocation) || program.home.join("auth.json").exists();
        let asked = tokio::time::timeout(TIMEOUT, Self::ask(program, invocation, cwd, cache.fingerprint)).await;
        let discovery = asked.context("Codex did not describe its setup within a minute")??;
        let login_cannot_go_stale = fingerprint_covers_login || discovery.sign_in == SignIn::Provider;
        let may_hold_a_secret = discovery.upstream.url_may_hold_a_secret() || !discovery.command_line_hooks.is_empty();
        if login_cannot_go_stale && !may_hold_a_secret {
            cache.store(&discovery);
        }
        Ok(discovery)
    }

    /// The fingerprint that a discovery would have if it were made now. This starts no process.
    pub fn fingerprint(program: &Program, invocation: &Invocation, cwd: &Path, home: &Home) -> u64 {
        cache_file(program, invocation, cwd, home).fingerprint
    }

    /// Writes the catalog into `folder`, and returns the override that makes Codex use it. `None` if Codex needs none.
    ///
    /// With an API key, Codex fetches its catalog from OpenAI or from a provider over HTTPS, but never from a URL like
    /// ours. It is therefore given the one that `codex debug models` printed, at most an hour ago.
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

    async fn ask(program: &Program, invocation: &Invocation, cwd: &Path, fingerprint: u64) -> Result<Self> {
        // The commands that we ask refuse `--profile`, so we read the profile's file and apply it ourselves.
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

        let server = AppServer::start(codex()).await?;
        let answers = ServerAnswers::ask(server, profile.as_ref(), program, invocation, cwd);
        let help = async { process::stdout_of(program.command().arg("--help"), b"").await };
        let (answers, (catalog, printed), help) = tokio::try_join!(answers, ask_catalog(codex()), help)?;
        let ServerAnswers { version, layers, login, user_hooks, our_hooks, status_line_is_free } = answers;
        let config = layers.here;

        let help = String::from_utf8_lossy(&help);
        let upstream = Upstream::of(&config, login.sign_in, login.workspace)?;
        let may_be_fetched = upstream.base_url.scheme() == "https"
            && login.sign_in != SignIn::Chatgpt
            && config.model_catalog_json.is_none();
        // Codex refuses to start on a catalog file that has no model.
        let fetched_catalog = (may_be_fetched && !catalog.models.is_empty()).then_some(printed);
        Ok(Self {
            version,
            sign_in: login.sign_in,
            account: login.account,
            needed_variables: config.variables(),
            upstream,
            catalog,
            hidden_variables: config.shell_environment_policy.exclude.unwrap_or_default(),
            mcp_servers: layers.outside_projects.mcp_servers.into_keys().collect(),
            subcommands: subcommands(&help),
            has_daemon: help.contains("--no-daemon"),
            status_line_is_free,
            screens_prompts: user_hooks.may_screen_prompts,
            hook_keys: user_hooks.keys,
            knows_all_hooks: user_hooks.are_all_known,
            hooks: our_hooks,
            url_is_managed: layers.url_is_managed,
            command_line_hooks: layers.command_line_hooks,
            fetched_catalog,
            default_model: ModelSettings { model: config.model, effort: config.model_reasoning_effort },
            fingerprint,
        })
    }
}

/// The part of a [`Discovery`] that comes from `codex app-server`.
struct ServerAnswers {
    version: String,
    layers: MergedLayers,
    login: Login,
    user_hooks: UserHooks,
    our_hooks: HookSupport,
    status_line_is_free: bool,
}

impl ServerAnswers {
    /// Puts all our questions to the server, and stops it. Only those about the config and the sign-in must succeed.
    async fn ask(
        mut server: AppServer,
        profile: Option<&CodexConfig>,
        program: &Program,
        invocation: &Invocation,
        cwd: &Path,
    ) -> Result<Self> {
        let layers = MergedLayers::of(server.layers(cwd).await?, profile, invocation);
        let login = Login::ask(&mut server, &layers.here, program, invocation).await?;
        let user_hooks = UserHooks::ask(&mut server, profile, cwd).await;
        let features = server.features().await.or_log("cannot list Codex's features").unwrap_or_default();
        let requirements = server.requirements().await.or_log("cannot read Codex's managed requirements");
        let version = server.version.clone();
        server.stop().await;

        let feature = |name| features.iter().find(|feature| feature.name == name);
        // Requirements may forbid a feature or a server, so we draw the status line only if there are surely none.
        let has_no_requirements = matches!(requirements, Some(None));
        let status_line_is_free = has_no_requirements
            && !layers.here.claims_the_status_line()
            && feature(status_line::FEATURE).is_some_and(Feature::is_released);
        let our_hooks = if requirements.flatten().is_some_and(|rules| rules.allow_managed_hooks_only == Some(true)) {
            HookSupport::OnlyManaged
        } else if feature(hooks::FEATURE).is_some_and(|hooks| !hooks.enabled) {
            HookSupport::Off
        } else {
            HookSupport::On
        };
        Ok(Self { version, layers, login, user_hooks, our_hooks, status_line_is_free })
    }
}

/// What Codex's layers of config come to, with the user's profile applied.
struct MergedLayers {
    /// The configuration in force in the working folder.
    here: CodexConfig,
    /// The configuration in force outside any project.
    outside_projects: CodexConfig,
    command_line_hooks: toml::Table,
    url_is_managed: bool,
}

impl MergedLayers {
    /// Merges layers that are given strongest first.
    fn of(layers: Vec<ConfigLayer>, profile: Option<&CodexConfig>, invocation: &Invocation) -> Self {
        let (mut here, mut outside) = (CodexConfig::default(), CodexConfig::default());
        for layer in layers.iter().filter(|layer| layer.disabled_reason.is_none()) {
            let mut config = layer.config.clone();
            if layer.name == LayerName::User {
                if invocation.has("--ignore-user-config") {
                    continue;
                }
                config = profile.cloned().unwrap_or_default().over(config);
            }
            if layer.name != LayerName::Project {
                outside = outside.over(config.clone());
            }
            here = here.over(config);
        }
        // A project may choose a model, but never where the user's credentials go.
        here.model_provider.clone_from(&outside.model_provider);
        here.model_providers.clone_from(&outside.model_providers);
        here.openai_base_url.clone_from(&outside.openai_base_url);
        here.chatgpt_base_url.clone_from(&outside.chatgpt_base_url);

        let mut managed = layers.iter().filter(|layer| layer.name == LayerName::Managed);
        let url_is_managed = managed.any(|layer| layer.config.base_url_of(here.provider()).is_some());
        let command_line = layers.into_iter().find(|layer| layer.name == LayerName::SessionFlags);
        let command_line_hooks = command_line.map(|layer| layer.config.hooks).unwrap_or_default();
        Self { here, outside_projects: outside, command_line_hooks, url_is_managed }
    }
}

/// How Codex would sign in to its upstream, and as whom.
struct Login {
    sign_in: SignIn,
    account: Option<AccountDigest>,
    workspace: Option<WorkspaceRouting>,
}

impl Login {
    /// Works out the sign-in. The server is asked only if neither the provider nor the environment brings a key.
    async fn ask(
        server: &mut AppServer,
        config: &CodexConfig,
        program: &Program,
        invocation: &Invocation,
    ) -> Result<Self> {
        let without_account = |sign_in| Self { sign_in, account: None, workspace: None };
        let own_provider = config.model_provider.as_ref().and_then(|id| config.model_providers.get(id));
        if own_provider.is_some_and(|provider| provider.requires_openai_auth != Some(true)) {
            return Ok(without_account(SignIn::Provider));
        }
        if program.takes_key_from_environment(invocation) {
            return Ok(without_account(SignIn::ApiKey));
        }
        let AccountReply { account, workspace_routing: workspace } = server.account().await?;
        match account {
            None => Ok(without_account(SignIn::Nobody)),
            Some(Account::ApiKey) => Ok(without_account(SignIn::ApiKey)),
            Some(Account::Other) => anyhow::bail!("Codex's kind of sign-in is not understood"),
            Some(Account::Chatgpt) => {
                // The error is left out of the log, since it could quote the token.
                let token = server.token().await.inspect_err(|_| tracing::warn!("cannot read Codex's login"));
                let workspace_id = workspace.as_ref().and_then(|routing| routing.chatgpt_account_id.as_deref());
                let account = account::of_login(workspace_id, token.unwrap_or(None).as_deref());
                Ok(Self { sign_in: SignIn::Chatgpt, account, workspace })
            }
        }
    }
}

/// What is known of the user's own hooks.
struct UserHooks {
    keys: Vec<String>,
    are_all_known: bool,
    may_screen_prompts: bool,
}

impl UserHooks {
    /// Lists the hooks, and adds what the profile says, whose hooks Codex does not list. If they cannot be listed, we
    /// assume that one of them screens prompts.
    async fn ask(server: &mut AppServer, profile: Option<&CodexConfig>, cwd: &Path) -> Self {
        let Ok(listed) = server.hooks(cwd).await else {
            // The error is left out of the log, since it could quote a hook's command, which may hold a secret.
            tracing::warn!("cannot list Codex's hooks");
            return Self { keys: Vec::new(), are_all_known: false, may_screen_prompts: true };
        };
        let profile_screens = profile.is_some_and(|profile| profile.hooks.contains_key("UserPromptSubmit"));
        let profile_has_hooks = profile.is_some_and(|profile| profile.hooks.keys().any(|key| key != "state"));
        Self {
            are_all_known: !profile_has_hooks,
            may_screen_prompts: profile_screens || listed.iter().any(ListedHook::screens_prompts),
            keys: listed.into_iter().map(|hook| hook.key).collect(),
        }
    }
}

/// The catalog that `codex debug models` prints, both parsed and as it was printed.
async fn ask_catalog(mut codex: Command) -> Result<(Catalog, String)> {
    let printed = process::stdout_of(codex.args(["debug", "models"]), b"").await?;
    let catalog = serde_json::from_slice(&printed).context("Codex's model catalog is not understood")?;
    Ok((catalog, String::from_utf8(printed)?))
}

/// The place of a discovery in the cache. It depends on our version, Codex's executable, the working folder, the
/// command line's settings, and the content of each file of config, hooks or login that Codex could read.
fn cache_file(program: &Program, invocation: &Invocation, cwd: &Path, home: &Home) -> CacheFile {
    let mut key = Xxh3::new();
    let binary = program.binary.path.real_path().ok();
    (env!("CARGO_PKG_VERSION"), &program.home, cwd, &binary).hash(&mut key);
    binary.as_deref().and_then(Stamp::of).hash(&mut key);
    (program.takes_key_from_environment(invocation), invocation.has("--ignore-user-config")).hash(&mut key);
    for given in &invocation.overrides {
        given.arguments().hash(&mut key);
    }

    let personal =
        ["config.toml", "managed_config.toml", "hooks.json", "auth.json", ".env"].map(|name| program.home.join(name));
    let shared = system::codex_config_folder();
    let shared = ["config.toml", "managed_config.toml", "requirements.toml"].map(|name| shared.join(name));
    let projects =
        cwd.ancestors().flat_map(|folder| [".codex/config.toml", ".codex/hooks.json"].map(|name| folder.join(name)));
    for path in personal.into_iter().chain(shared).chain(projects).chain(program.profile_file(invocation)) {
        (files::read(&path).ok(), path).hash(&mut key);
    }
    CacheFile::keyed_by(&key.finish(), home)
}

/// The names under "Commands:" in Codex's help.
fn subcommands(help: &str) -> Vec<String> {
    let listing = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listing.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
