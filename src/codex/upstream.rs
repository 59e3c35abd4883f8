//! Where this user's Codex would send its model calls.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use url::Url;

use super::launch::app_server::WorkspaceRouting;
use super::launch::config::{BUILT_IN_PROVIDER, CodexConfig};
use super::launch::overrides::Override;
use crate::terms::SignIn;

const API_URL: &str = "https://api.openai.com/v1";
const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";
pub const CHATGPT_PATH: &str = "/backend-api/codex";
/// Sent with a ChatGPT login, and with no other.
pub const ACCOUNT_HEADER: &str = "chatgpt-account-id";
/// The id of the user's thread, also in a sub-agent's request.
pub const SESSION_HEADER: &str = "session-id";
pub const RESIDENCY_HEADER: &str = "x-openai-account-routing-override";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upstream {
    pub provider: String,
    pub base_url: Url,
    /// The workspace's data residency, which Codex states only when it calls ChatGPT directly.
    pub residency: Option<String>,
    /// No URL is configured, so another kind of sign-in has another.
    pub follows_sign_in: bool,
}

impl Upstream {
    pub fn of(config: &CodexConfig, sign_in: SignIn, workspace: Option<WorkspaceRouting>) -> Result<Self> {
        let provider = config.provider();
        let is_known = provider == BUILT_IN_PROVIDER || config.model_providers.contains_key(provider);
        ensure!(is_known, "the provider {provider} is built into Codex");
        let configured = config.base_url_of(provider).filter(|url| !url.is_empty());
        let base_url = configured.unwrap_or(usual_url(sign_in == SignIn::Chatgpt));
        let base_url = Url::parse(base_url).context("Codex's base URL is not a URL")?;
        let mut upstream =
            Self { provider: provider.to_owned(), base_url, residency: None, follows_sign_in: configured.is_none() };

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

    /// For a thread that was opened with this one. It keeps a URL that was configured. Otherwise it goes by
    /// the login that its request carries, which is not the one on disk if that changed outside Codex.
    pub fn as_of_now(&self, current: &Self, is_chatgpt_login: bool) -> Self {
        let fits = |known: &Self| known.follows_sign_in && known.is_chatgpt() == is_chatgpt_login;
        if self.follows_sign_in && fits(current) {
            return current.clone();
        }
        if !self.follows_sign_in || fits(self) {
            return self.clone();
        }
        let base_url = Url::parse(usual_url(is_chatgpt_login)).expect("a built-in URL is valid");
        Self { base_url, residency: None, ..self.clone() }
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
        self.base_path().ends_with(CHATGPT_PATH)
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
            BUILT_IN_PROVIDER => Override::new("openai_base_url", proxy_url),
            id => Override::named("model_providers", id, "base_url", proxy_url),
        }
    }
}

fn usual_url(is_chatgpt_login: bool) -> &'static str {
    if is_chatgpt_login { CHATGPT_URL } else { API_URL }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_where_codex_would_send_it() {
        let upstream = |url: Option<&str>, sign_in| {
            let mut config = CodexConfig::default();
            config.openai_base_url = url.map(Into::into);
            Upstream::of(&config, sign_in, None).unwrap()
        };
        let [key, chatgpt] = [SignIn::ApiKey, SignIn::Chatgpt].map(|sign_in| upstream(None, sign_in));
        let gateway = upstream(Some("https://gateway.test/v1"), SignIn::ApiKey);
        for (opened_with, current, is_chatgpt_login, expected) in [
            (&key, &chatgpt, true, CHATGPT_URL),
            (&key, &chatgpt, false, API_URL),
            (&chatgpt, &chatgpt, false, API_URL),
            (&key, &gateway, false, API_URL),
            (&gateway, &chatgpt, true, "https://gateway.test/v1"),
        ] {
            assert_eq!(opened_with.as_of_now(current, is_chatgpt_login).shown(), expected);
        }
    }
}
