//! Asks a short-lived `codex app-server` about Codex's config, hooks, features and sign-in.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};

use super::config::CodexConfig;
use crate::platform::guard::GuardedChild;
use crate::platform::trace::OrLog;

const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// A `codex app-server` that we started in order to ask it questions, one at a time. It runs no thread.
pub struct AppServer {
    process: GuardedChild,
    requests: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    /// Codex's version, or `unknown` if it did not say.
    pub version: String,
}

impl AppServer {
    /// Starts the server and goes through its handshake. `command` runs Codex, and has no subcommand yet.
    pub async fn start(mut command: Command) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct InitializeReply {
            user_agent: String,
        }

        command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = GuardedChild::background(&mut command).context("cannot start Codex")?;
        let pipes = process.child.stdin.take().zip(process.child.stdout.take());
        let (requests, replies) = pipes.context("Codex has no pipes")?;
        let mut server = Self { process, requests, replies: BufReader::new(replies).lines(), version: String::new() };
        let client = json!({"clientInfo": {"name": "route-codex", "version": env!("CARGO_PKG_VERSION")}});
        let greeting: InitializeReply = server.ask("initialize", client).await?;
        // The user agent has the form `NAME/VERSION (SYSTEM)`.
        server.version = greeting.user_agent.split(['/', ' ']).nth(1).unwrap_or("unknown").to_owned();
        server.send(json!({"method": "initialized"})).await?;
        Ok(server)
    }

    /// The layers of config that apply in a folder, strongest first.
    pub async fn layers(&mut self, cwd: &Path) -> Result<Vec<ConfigLayer>> {
        #[derive(Deserialize)]
        struct ConfigReply {
            layers: Vec<ConfigLayer>,
        }
        let params = json!({"cwd": cwd.to_string_lossy(), "includeLayers": true});
        let reply: ConfigReply = self.ask("config/read", params).await?;
        Ok(reply.layers)
    }

    /// The hooks that Codex finds for a folder.
    pub async fn hooks(&mut self, cwd: &Path) -> Result<Vec<ListedHook>> {
        #[derive(Deserialize)]
        struct FolderHooks {
            hooks: Vec<ListedHook>,
        }
        let listing: Listing<FolderHooks> = self.ask("hooks/list", json!({"cwds": [cwd.to_string_lossy()]})).await?;
        Ok(listing.data.into_iter().flat_map(|folder| folder.hooks).collect())
    }

    pub async fn features(&mut self) -> Result<Vec<Feature>> {
        let listing: Listing<Feature> = self.ask("experimentalFeature/list", json!({})).await?;
        Ok(listing.data)
    }

    /// The limits that an administrator has set, if there are any.
    pub async fn requirements(&mut self) -> Result<Option<ManagedRequirements>> {
        #[derive(Deserialize)]
        struct RequirementsReply {
            requirements: Option<ManagedRequirements>,
        }
        let reply: RequirementsReply = self.ask("configRequirements/read", json!({})).await?;
        Ok(reply.requirements)
    }

    pub async fn account(&mut self) -> Result<AccountReply> {
        self.ask("account/read", json!({})).await
    }

    /// The access token of the login. We ask Codex for it, since the login may be in the system's keyring.
    pub async fn token(&mut self) -> Result<Option<String>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct AuthReply {
            auth_token: Option<String>,
        }

        let reply: AuthReply = self.ask("getAuthStatus", json!({"includeToken": true, "refreshToken": false})).await?;
        Ok(reply.auth_token)
    }

    /// Ends the server by closing its input, and waits a moment for it. That lets Codex close its own files, which it
    /// may be creating for the first time.
    pub async fn stop(mut self) {
        drop(self.requests);
        let exit = tokio::time::timeout(EXIT_TIMEOUT, self.process.child.wait()).await;
        if let Some(status) = exit.or_log("cannot stop `codex app-server` in time") {
            status.or_log("cannot wait for `codex app-server`");
        }
    }

    /// Sends a request and waits for its reply, passing over notifications. The method's name serves as the id.
    async fn ask<T: DeserializeOwned>(&mut self, method: &str, params: serde_json::Value) -> Result<T> {
        #[derive(Deserialize)]
        struct RpcReply {
            id: String,
            result: Option<Box<RawValue>>,
            error: Option<RpcError>,
        }
        #[derive(Deserialize)]
        struct RpcError {
            message: String,
        }

        self.send(json!({"id": method, "method": method, "params": params})).await?;
        while let Some(line) = self.replies.next_line().await? {
            match serde_json::from_str(&line) {
                Ok(RpcReply { id, result: Some(result), .. }) if id == method => {
                    return serde_json::from_str(result.get())
                        .with_context(|| format!("Codex's answer to {method} is not understood"));
                }
                Ok(RpcReply { error: Some(failure), .. }) => {
                    bail!("Codex refused {method}: {}", failure.message)
                }
                _ => {}
            }
        }
        bail!("`codex app-server` ended before it answered {method}")
    }

    async fn send(&mut self, message: serde_json::Value) -> Result<()> {
        let line = format!("{message}\n");
        self.requests.write_all(line.as_bytes()).await.context("`codex app-server` ended early")
    }
}

/// One source of Codex's configuration, and what it sets.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigLayer {
    pub name: LayerName,
    pub config: CodexConfig,
    /// Why Codex ignores the layer, if it does.
    pub disabled_reason: Option<String>,
}

/// Where a [`ConfigLayer`] comes from.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum LayerName {
    /// The `config.toml` in Codex's home.
    User,
    /// A project's `.codex/config.toml`.
    Project,
    /// The command line, as it reached the real Codex.
    SessionFlags,
    /// An administrator's `managed_config.toml`, which beats the command line.
    #[serde(rename = "legacyManagedConfigTomlFromFile", alias = "legacyManagedConfigTomlFromMdm")]
    Managed,
    #[serde(other)]
    Other,
}

/// One of Codex's feature flags.
#[derive(Deserialize)]
pub struct Feature {
    pub name: String,
    /// How mature the feature is, such as `beta` or `stable`.
    stage: String,
    pub enabled: bool,
}

impl Feature {
    /// Whether the feature is past development. Codex warns when one that is still under development is turned on.
    pub fn is_released(&self) -> bool {
        matches!(&*self.stage, "beta" | "stable")
    }
}

/// An administrator's limits on what can be configured, which may include features and servers.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ManagedRequirements {
    pub allow_managed_hooks_only: Option<bool>,
}

/// Codex's answer to the question who is signed in.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AccountReply {
    /// The sign-in, or `None` if nobody is signed in.
    pub account: Option<Account>,
    pub workspace_routing: Option<WorkspaceRouting>,
}

/// The kind of sign-in that Codex holds.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Account {
    ApiKey,
    Chatgpt,
    #[serde(other)]
    Other,
}

/// Where the model calls of a ChatGPT workspace have to go.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceRouting {
    /// The workspace's id.
    pub chatgpt_account_id: Option<String>,
    /// The host that serves the workspace.
    pub backend_origin: url::Url,
    /// The workspace's data residency, such as `us`, or `NO_CONSTRAINT`.
    pub account_routing_override: String,
}

/// A hook that Codex has found in its config.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedHook {
    /// The hook's key in `hooks.state`, by which it is trusted or turned off.
    pub key: String,
    event_name: String,
}

impl ListedHook {
    /// Whether the hook sees a prompt before the model does, and so could refuse it.
    pub fn screens_prompts(&self) -> bool {
        self.event_name == "userPromptSubmit"
    }
}

/// The reply to any of Codex's `list` methods.
#[derive(Deserialize)]
struct Listing<T> {
    data: Vec<T>,
}
