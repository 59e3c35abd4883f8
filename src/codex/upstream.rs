//! Works out where the user's Codex would send its model calls, and how to send them to our proxy instead.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use url::Url;

use super::launch::app_server::WorkspaceRouting;
use super::launch::config::{BUILT_IN_PROVIDER, CodexConfig};
use super::launch::overrides::Override;
use crate::terms::SignIn;

const API_URL: &str = "https://api.openai.com/v1";
const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";
/// The ending by which a base URL is known for ChatGPT's backend.
pub const CHATGPT_PATH: &str = "/backend-api/codex";
/// The header that names the ChatGPT workspace. Codex sends it with a ChatGPT login, and with no other sign-in.
pub const ACCOUNT_HEADER: &str = "chatgpt-account-id";
/// The header that holds the id of the user's thread, also in a sub-agent's request.
pub const SESSION_HEADER: &str = "session-id";
/// The header that states a workspace's data [residency](Upstream::residency).
pub const RESIDENCY_HEADER: &str = "x-openai-account-routing-override";

/// The API that Codex would call if we were not in between.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upstream {
    /// The id of the model provider in Codex's config.
    pub provider: String,
    pub base_url: Url,
    /// The workspace's data residency. Codex states it only when it calls ChatGPT directly, so the proxy has to.
    pub residency: Option<String>,
    /// Whether no URL is configured, so that the URL depends on the kind of sign-in.
    pub follows_sign_in: bool,
}

impl Upstream {
    /// The upstream for a config and a sign-in. It fails for a provider that is built into Codex, other than OpenAI,
    /// since the config does not tell that provider's URL.
    pub fn of(config: &CodexConfig, sign_in: SignIn, workspace: Option<WorkspaceRouting>) -> Result<Self> {
        let provider = config.provider();
        let is_known = provider == BUILT_IN_PROVIDER || config.model_providers.contains_key(provider);
        ensure!(is_known, "the provider {provider} is built into Codex");
        let configured = config.base_url_of(provider).filter(|url| !url.is_empty());
        let base_url = configured.unwrap_or(usual_url(sign_in == SignIn::Chatgpt));
        let base_url = Url::parse(base_url).context("Codex's base URL is not a URL")?;
        let mut upstream =
            Self { provider: provider.to_owned(), base_url, residency: None, follows_sign_in: configured.is_none() };

        // Codex moves calls to the workspace's own host only if they would go to the host that has the account.
        let account_url = Url::parse(config.chatgpt_base_url.as_deref().unwrap_or(CHATGPT_URL));
        let calls_account_host = sign_in == SignIn::Chatgpt
            && upstream.is_chatgpt()
            && account_url.is_ok_and(|url| url.origin() == upstream.base_url.origin());
        if calls_account_host && let Some(workspace) = workspace {
            upstream.base_url = workspace.backend_origin.join(upstream.base_path())?;
            upstream.residency = Some(workspace.account_routing_override).filter(|name| name != "NO_CONSTRAINT");
        }
        Ok(upstream)
    }

    /// The upstream for a request in a thread that was opened with `self`, now that the latest discovery gives
    /// `current`.
    ///
    /// A thread keeps a URL that was configured. Any other URL follows the login that the request carries, which is not
    /// the one on disk if that changed outside Codex.
    pub fn as_of_now(&self, current: &Self, is_chatgpt_login: bool) -> Self {
        if !self.follows_sign_in {
            return self.clone();
        }
        let fits_login = |known: &&Self| known.follows_sign_in && known.is_chatgpt() == is_chatgpt_login;
        if let Some(known) = [current, self].into_iter().find(fits_login) {
            return known.clone();
        }
        let base_url = Url::parse(usual_url(is_chatgpt_login)).expect("a built-in URL is valid");
        Self { base_url, residency: None, ..self.clone() }
    }

    /// Whether this is OpenAI's public API. With no URL configured, Codex calls that API only until the user signs in
    /// with ChatGPT.
    pub fn is_the_public_api(&self) -> bool {
        self.base_url.as_str() == API_URL
    }

    /// The path of the base URL, with no slash at its end. The proxy's URL ends with the same path, since Codex
    /// turns features on by how the path ends.
    pub fn base_path(&self) -> &str {
        self.base_url.path().trim_end_matches('/')
    }

    /// The segment that the proxy's URL has just before the [base path](Self::base_path): the host's name for Azure,
    /// and else nothing.
    ///
    /// Codex recognises Azure, where it compacts on the server, by words such as `openai.azure.` anywhere in the URL.
    pub fn host_segment(&self) -> String {
        match self.base_url.domain() {
            Some(host) if host.contains("azure") || host.ends_with("windows.net") => format!("/{host}"),
            _ => String::new(),
        }
    }

    pub fn is_chatgpt(&self) -> bool {
        self.base_path().ends_with(CHATGPT_PATH)
    }

    /// Whether the base URL has a user, a password or a query.
    pub fn url_may_hold_a_secret(&self) -> bool {
        !self.base_url.username().is_empty() || self.base_url.password().is_some() || self.base_url.query().is_some()
    }

    /// The URL without anything that could be a credential.
    pub fn shown(&self) -> String {
        format!("{}{}", self.base_url.origin().ascii_serialization(), self.base_path())
    }

    /// The override that sends Codex to the proxy, under the provider id that its sessions already carry.
    pub fn redirect(&self, proxy_url: &str) -> Override {
        match self.provider.as_str() {
            BUILT_IN_PROVIDER => Override::new("openai_base_url", proxy_url),
            id => Override::named("model_providers", id, "base_url", proxy_url),
        }
    }
}

/// The base URL that Codex uses when none is configured.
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
            let chosen = opened_with.as_of_now(current, is_chatgpt_login);
            assert_eq!(chosen.shown(), expected, "opened with {}, now {}", opened_with.shown(), current.shown());
        }
    }
}
