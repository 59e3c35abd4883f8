//! Which way to Jev this user has: a decider service, a key in the environment, or a stored key.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::config;
use crate::jev::Adviser;
use crate::jev::client::Client;
use crate::jev::route::{Credential, Endpoint, Provider};
use crate::platform::files;
use crate::platform::home::Home;
use crate::platform::http::Environment;

#[derive(Clone, Debug)]
pub struct Access {
    /// Absent for a decider service.
    pub provider: Option<Provider>,
    pub endpoint: Endpoint,
    /// The variable that holds the credential, if one does.
    pub variable: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredKey {
    pub provider: Provider,
    pub key: String,
}

impl Access {
    pub fn find(config: &config::Jev, home: &Home) -> Result<Option<Self>> {
        let environment = Environment::default();
        if let Some(url) = config.decider_url.clone() {
            let value = match (&config.decider_auth_env, &config.decider_auth_file) {
                (Some(name), _) => Some(
                    environment
                        .get(name)
                        .with_context(|| format!("{name}, which jev.decider_auth_env names, is not set"))?,
                ),
                (None, Some(file)) => Some(files::read_named_text(file)?),
                (None, None) => None,
            };
            let credential = value.map(|value| Credential::header(&config.decider_auth_header, &value));
            let credential = credential.transpose().context("the decider's auth header is not usable")?;
            return Ok(Some(Self {
                provider: None,
                endpoint: Endpoint { url, credential },
                variable: config.decider_auth_env.clone(),
            }));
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
            return Ok(None);
        }
        let read = || {
            files::read_toml(&file)
                .and_then(|StoredKey { provider, key }| Self::direct(provider, Credential::bearer(&key)?))
        };
        read().map(Some).context("the stored key is not usable; run `route-codex setup` again")
    }

    pub fn direct(provider: Provider, credential: Credential) -> Result<Self> {
        let endpoint = Endpoint { url: provider.url(&Environment::default())?, credential: Some(credential) };
        Ok(Self { provider: Some(provider), endpoint, variable: None })
    }

    /// A version of Jev, as this route names it. A decider service takes none.
    pub fn version(&self, configured: &str) -> Option<String> {
        self.provider.map(|provider| provider.name_for(&configured.trim().to_lowercase()))
    }

    pub fn adviser(&self, http: &reqwest::Client, config: &config::Jev, version: &str) -> Adviser {
        let client = Client { http: http.clone(), endpoint: self.endpoint.clone() };
        Adviser { client, version: self.version(version), deadline: config.deadline }
    }
}
