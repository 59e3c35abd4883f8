//! Finds the way to Jev that this user has: a decider service, a key in the environment, a stored key, or a server of
//! their own.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use url::Url;

use super::config::JevSettings;
use crate::jev::Adviser;
use crate::jev::client::JevClient;
use crate::jev::route::{Credential, Endpoint, Provider, Reach};
use crate::platform::environment::Environment;
use crate::platform::files;
use crate::platform::home::Home;
use crate::platform::http::HttpClients;

/// One way to ask Jev: the address, the credential, and where that credential came from.
#[derive(Clone, Debug)]
pub struct JevAccess {
    /// Whether Jev is asked directly at a provider, or through a team's decider service.
    pub reach: Reach,
    pub endpoint: Endpoint,
    /// The environment variable that holds the credential, if one does. It is withheld from the agent and from checks.
    pub variable: Option<String>,
}

/// The content of the key file, which `route-codex setup` writes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredKey {
    pub provider: Provider,
    pub key: String,
}

impl JevAccess {
    /// The way to Jev that a run takes. `None` if the user has none, or has turned Jev off.
    pub fn find(config: &JevSettings, home: &Home) -> Result<Option<Self>> {
        if config.enabled { Self::configured(config, home) } else { Ok(None) }
    }

    /// The way to Jev that is set up, even if `jev.enabled` is false. The first of these wins:
    ///
    /// 1. The decider service at `jev.decider_url`.
    /// 2. A provider's key in the environment.
    /// 3. The key that `setup` stored.
    /// 4. A server of the user's own, with no key.
    pub fn configured(config: &JevSettings, home: &Home) -> Result<Option<Self>> {
        let environment = Environment::default();
        if let Some(url) = &config.decider_url {
            return Self::through_service(url, config, &environment).map(Some);
        }
        for provider in Provider::ALL {
            let variable = provider.key_variable();
            if let Some(key) = environment.get(variable) {
                let credential = Credential::bearer(&key).with_context(|| format!("{variable} is not usable"))?;
                return Ok(Some(Self { variable: Some(variable.into()), ..Self::direct(provider, credential)? }));
            }
        }
        let file = home.key_file();
        if !file.exists() {
            return Self::keyless();
        }
        Self::with_stored_key(&file).map(Some).context("the stored key is not usable; run `route-codex setup` again")
    }

    /// The way through the decider service at `url`, with the secret from the variable or file that the config names.
    fn through_service(url: &Url, config: &JevSettings, environment: &Environment) -> Result<Self> {
        let secret = match (&config.decider_auth_env, &config.decider_auth_file) {
            (Some(name), _) => Some(
                environment
                    .get(name)
                    .with_context(|| format!("{name}, which jev.decider_auth_env names, is not set"))?,
            ),
            (None, Some(file)) => Some(files::read_named_text(file)?),
            (None, None) => None,
        };
        let credential = secret.map(|secret| Credential::header(&config.decider_auth_header, &secret));
        let credential = credential.transpose().context("the decider's auth header is not usable")?;
        Ok(Self {
            reach: Reach::ThroughService,
            endpoint: Endpoint { url: url.clone(), credential },
            variable: config.decider_auth_env.clone(),
        })
    }

    fn with_stored_key(file: &Path) -> Result<Self> {
        let StoredKey { provider, key } = files::read_toml(file)?;
        Self::direct(provider, Credential::bearer(&key)?)
    }

    /// The way straight to a provider, with a key.
    pub fn direct(provider: Provider, credential: Credential) -> Result<Self> {
        let endpoint = Endpoint { url: provider.url(&Environment::default())?, credential: Some(credential) };
        Ok(Self { reach: Reach::Directly(provider.serving(&endpoint)), endpoint, variable: None })
    }

    /// The way to a server that the user has put in TypeSafe's place, which may need no key. `None` if the address is a
    /// provider's, since the providers always need one.
    pub fn keyless() -> Result<Option<Self>> {
        let endpoint = Endpoint { url: Provider::TypeSafe.url(&Environment::default())?, credential: None };
        let is_own = Provider::owning(&endpoint.url).is_none();
        Ok(is_own.then_some(Self { reach: Reach::Directly(Provider::TypeSafe), endpoint, variable: None }))
    }

    /// Names who is asked, in words that follow "through".
    pub fn description(&self) -> String {
        match (self.reach, &self.endpoint.credential) {
            (Reach::ThroughService, _) => "a decider service".into(),
            (Reach::Directly(_), None) => "a Jev-compatible server".into(),
            (Reach::Directly(provider), Some(_)) => provider.to_string(),
        }
    }

    /// The variable or file that holds the credential, if one is sent.
    pub fn credential_source(&self, config: &JevSettings, home: &Home) -> Option<String> {
        self.endpoint.credential.as_ref()?;
        let file = match self.reach {
            Reach::Directly(_) => Some(home.key_file()),
            Reach::ThroughService => config.decider_auth_file.clone(),
        };
        self.variable.clone().or(file.map(|file| file.display().to_string()))
    }

    /// A warning for a user who has named a server of their own, but whose requests go to OpenRouter instead. `None` if
    /// there is no such server, or it is the one in use.
    pub fn passed_over_server(&self) -> Option<String> {
        let own = Self::keyless().ok()??;
        if self.reach == Reach::ThroughService || own.endpoint.url == self.endpoint.url {
            return None;
        }
        let (url, key) = (Provider::TypeSafe.url_variable(), Provider::TypeSafe.key_variable());
        Some(format!(
            "{url} is not used, because a key for OpenRouter comes first; set {key}, to any word if none is needed"
        ))
    }

    /// Makes the [`Adviser`] that asks one version of Jev by this way, within the configured deadline.
    pub fn adviser(&self, http: &HttpClients, config: &JevSettings, version: &str) -> Adviser {
        let client = JevClient { http: http.clone(), endpoint: self.endpoint.clone() };
        Adviser { client, reach: self.reach, version: version.into(), deadline: config.deadline }
    }
}
