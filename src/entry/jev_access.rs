//! Which way to Jev this user has: a decider service, a key in the environment, a stored key, or a
//! server of their own.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::config;
use crate::jev::Adviser;
use crate::jev::client::Client;
use crate::jev::route::{Credential, Endpoint, Provider, Reach};
use crate::platform::environment::Environment;
use crate::platform::files;
use crate::platform::home::Home;
use crate::platform::http::Pool;

#[derive(Clone, Debug)]
pub struct JevAccess {
    pub reach: Reach,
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

impl JevAccess {
    pub fn find(config: &config::Jev, home: &Home) -> Result<Option<Self>> {
        if config.enabled { Self::configured(config, home) } else { Ok(None) }
    }

    /// Whether or not the user has chosen to do without Jev.
    pub fn configured(config: &config::Jev, home: &Home) -> Result<Option<Self>> {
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
                reach: Reach::ThroughService,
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
            return Self::keyless();
        }
        let read = || {
            files::read_toml(&file)
                .and_then(|StoredKey { provider, key }| Self::direct(provider, Credential::bearer(&key)?))
        };
        read().map(Some).context("the stored key is not usable; run `route-codex setup` again")
    }

    pub fn direct(provider: Provider, credential: Credential) -> Result<Self> {
        let endpoint = Endpoint { url: provider.url(&Environment::default())?, credential: Some(credential) };
        Ok(Self { reach: Reach::Directly(provider.serving(&endpoint)), endpoint, variable: None })
    }

    /// A server that the user has put in TypeSafe's place may need no key. The providers themselves always do.
    pub fn keyless() -> Result<Option<Self>> {
        let endpoint = Endpoint { url: Provider::TypeSafe.url(&Environment::default())?, credential: None };
        let is_own = Provider::at(&endpoint.url).is_none();
        Ok(is_own.then_some(Self { reach: Reach::Directly(Provider::TypeSafe), endpoint, variable: None }))
    }

    /// Who is asked, in words.
    pub fn route(&self) -> String {
        match (self.reach, &self.endpoint.credential) {
            (Reach::ThroughService, _) => "a decider service".into(),
            (Reach::Directly(_), None) => "a Jev-compatible server".into(),
            (Reach::Directly(provider), Some(_)) => provider.to_string(),
        }
    }

    /// The variable or file that holds the credential, if one is sent.
    pub fn credential_source(&self, config: &config::Jev, home: &Home) -> Option<String> {
        self.endpoint.credential.as_ref()?;
        let file = match self.reach {
            Reach::Directly(_) => Some(home.key_file()),
            Reach::ThroughService => config.decider_auth_file.clone(),
        };
        self.variable.clone().or(file.map(|file| file.display().to_string()))
    }

    /// A warning for one who has named a server of their own, and whose words go elsewhere.
    pub fn passed_over_server(&self) -> Option<String> {
        let own = Self::keyless().ok()??;
        (self.reach != Reach::ThroughService && own.endpoint.url != self.endpoint.url).then(|| {
            let (url, key) = (Provider::TypeSafe.url_variable(), Provider::TypeSafe.key_variable());
            format!(
                "{url} is not used, because a key for OpenRouter comes first; set {key}, to any word if none is needed"
            )
        })
    }

    pub fn adviser(&self, http: &Pool, config: &config::Jev, version: &str) -> Adviser {
        let client = Client { http: http.clone(), endpoint: self.endpoint.clone() };
        Adviser { client, reach: self.reach, version: version.into(), deadline: config.deadline }
    }
}
