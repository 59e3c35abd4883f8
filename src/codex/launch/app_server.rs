//! Asking a short-lived `codex app-server` for the configuration and the sign-in.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};

use super::config::CodexConfig;
use crate::platform::guard::Guarded;

pub struct AppServer {
    process: Guarded,
    requests: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    pub version: String,
}

/// Strongest first.
#[derive(Deserialize)]
pub struct Layers {
    pub layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layer {
    pub name: LayerName,
    pub config: CodexConfig,
    pub disabled_reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum LayerName {
    User,
    Project,
    /// The command line, as it reached the real Codex.
    SessionFlags,
    /// An administrator's `managed_config.toml`, which beats the command line.
    #[serde(rename = "legacyManagedConfigTomlFromFile", alias = "legacyManagedConfigTomlFromMdm")]
    Managed,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Feature {
    pub name: String,
    stage: String,
    pub enabled: bool,
}

impl Feature {
    /// Codex warns when one that is still under development is turned on.
    pub fn is_released(&self) -> bool {
        matches!(&*self.stage, "beta" | "stable")
    }
}

/// An administrator's limits on what can be configured, which may include features and servers.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Requirements {
    pub allow_managed_hooks_only: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AccountReply {
    pub account: Option<Account>,
    pub workspace_routing: Option<WorkspaceRouting>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Account {
    ApiKey,
    Chatgpt,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceRouting {
    pub chatgpt_account_id: Option<String>,
    pub backend_origin: url::Url,
    pub account_routing_override: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedHook {
    pub key: String,
    event_name: String,
}

impl ListedHook {
    /// Whether it sees a prompt before the model does, and so could refuse it.
    pub fn screens_prompts(&self) -> bool {
        self.event_name == "userPromptSubmit"
    }
}

#[derive(Deserialize)]
struct Listed<T> {
    data: Vec<T>,
}

impl AppServer {
    pub async fn start(mut command: Command) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct InitializeReply {
            user_agent: String,
        }

        command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = Guarded::background(&mut command).context("cannot start Codex")?;
        let pipes = process.child.stdin.take().zip(process.child.stdout.take());
        let (requests, replies) = pipes.context("Codex has no pipes")?;
        let mut server = Self { process, requests, replies: BufReader::new(replies).lines(), version: String::new() };
        let client = json!({"clientInfo": {"name": "route-codex", "version": env!("CARGO_PKG_VERSION")}});
        let greeting: InitializeReply = server.ask("initialize", client).await?;
        // The agent reads `NAME/VERSION (SYSTEM)`.
        server.version = greeting.user_agent.split(['/', ' ']).nth(1).unwrap_or("unknown").to_owned();
        server.send(json!({"method": "initialized"})).await?;
        Ok(server)
    }

    pub async fn layers(&mut self, cwd: &Path) -> Result<Layers> {
        self.ask("config/read", json!({"cwd": cwd.to_string_lossy(), "includeLayers": true})).await
    }

    pub async fn hooks(&mut self, cwd: &Path) -> Result<Vec<ListedHook>> {
        #[derive(Deserialize)]
        struct FolderHooks {
            hooks: Vec<ListedHook>,
        }
        let listing: Listed<FolderHooks> = self.ask("hooks/list", json!({"cwds": [cwd.to_string_lossy()]})).await?;
        Ok(listing.data.into_iter().flat_map(|folder| folder.hooks).collect())
    }

    pub async fn features(&mut self) -> Result<Vec<Feature>> {
        let listing: Listed<Feature> = self.ask("experimentalFeature/list", json!({})).await?;
        Ok(listing.data)
    }

    pub async fn requirements(&mut self) -> Result<Option<Requirements>> {
        #[derive(Deserialize)]
        struct RequirementsReply {
            requirements: Option<Requirements>,
        }
        let reply: RequirementsReply = self.ask("configRequirements/read", json!({})).await?;
        Ok(reply.requirements)
    }

    pub async fn account(&mut self) -> Result<AccountReply> {
        self.ask("account/read", json!({})).await
    }

    /// Codex is asked, since the login may be in the system's keyring.
    pub async fn token(&mut self) -> Result<Option<String>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct AuthReply {
            auth_token: Option<String>,
        }

        let reply: AuthReply = self.ask("getAuthStatus", json!({"includeToken": true, "refreshToken": false})).await?;
        Ok(reply.auth_token)
    }

    /// Lets Codex close its own files, which it may be creating for the first time.
    pub async fn stop(mut self) {
        drop(self.requests);
        let _ = tokio::time::timeout(std::time::Duration::from_secs(2), self.process.child.wait()).await;
    }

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
