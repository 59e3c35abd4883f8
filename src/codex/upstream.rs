//! Where this user's Codex would send its model calls.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use url::Url;

use super::app_server::WorkspaceRouting;
use super::config::Config;
use super::overrides::Override;
use crate::terms::SignIn;

const BUILT_IN: &str = "openai";
const API_URL: &str = "https://api.openai.com/v1";
const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";
pub const RESIDENCY_HEADER: &str = "x-openai-account-routing-override";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upstream {
    pub provider: String,
    pub base_url: Url,
    /// The workspace's data residency, which Codex states only when it calls ChatGPT directly.
    pub residency: Option<String>,
}

impl Upstream {
    pub fn of(config: &Config, sign_in: SignIn, workspace: Option<WorkspaceRouting>) -> Result<Self> {
        let provider = config.model_provider.as_deref().unwrap_or(BUILT_IN);
        let configured = match provider {
            BUILT_IN => &config.openai_base_url,
            _ => {
                let own = config.model_providers.get(provider);
                &own.with_context(|| format!("the provider {provider} is built into Codex"))?.base_url
            }
        };
        let usual = if sign_in == SignIn::Chatgpt { CHATGPT_URL } else { API_URL };
        let base_url = configured.as_deref().filter(|url| !url.is_empty()).unwrap_or(usual);
        let base_url = Url::parse(base_url).context("Codex's base URL is not a URL")?;
        let mut upstream = Self { provider: provider.to_owned(), base_url, residency: None };

        let account_url = Url::parse(config.chatgpt_base_url.as_deref().unwrap_or(CHATGPT_URL));
        let is_backend = sign_in == SignIn::Chatgpt
            && upstream.is_chatgpt()
            && account_url.is_ok_and(|url| url.origin() == upstream.base_url.origin());
        if is_backend && let Some(workspace) = workspace {
            upstream.base_url = workspace.backend_origin.join(upstream.base_path())?;
            upstream.residency = Some(workspace.account_routing_override).filter(|name| name != "NO_CONSTRAINT");
        }
        Ok(upstream)
    }

    /// Signing in with ChatGPT would move it.
    pub fn is_the_public_api(&self) -> bool {
        self.base_url.as_str() == API_URL
    }

    /// The proxy repeats this under its secret, since Codex turns features on by its ending.
    pub fn base_path(&self) -> &str {
        self.base_url.path().trim_end_matches('/')
    }

    /// What the proxy's URL has between its secret and the base path. Codex recognises Azure, where it
    /// compacts on the server, by words such as `openai.azure.` anywhere in the URL.
    pub fn host_segment(&self) -> String {
        match self.base_url.domain() {
            Some(host) if host.contains("azure") || host.ends_with("windows.net") => format!("/{host}"),
            _ => String::new(),
        }
    }

    pub fn is_chatgpt(&self) -> bool {
        self.base_path().ends_with("/backend-api/codex")
    }

    pub fn url_may_hold_a_secret(&self) -> bool {
        !self.base_url.username().is_empty() || self.base_url.password().is_some() || self.base_url.query().is_some()
    }

    /// The URL without anything that could be a credential.
    pub fn shown(&self) -> String {
        format!("{}{}", self.base_url.origin().ascii_serialization(), self.base_path())
    }

    /// Sends Codex to the proxy, under the provider id that its sessions already carry.
    pub fn redirect(&self, proxy_url: &str) -> Override {
        match self.provider.as_str() {
            BUILT_IN => Override::new("openai_base_url", proxy_url),
            id => Override::named("model_providers", id, "base_url", proxy_url),
        }
    }
}
