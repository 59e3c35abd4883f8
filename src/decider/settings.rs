//! The service's settings, all from the environment.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::access::host_name;
use super::connections::Limits;
use super::policy::DeciderMode;
use crate::jev::route::{Credential, Endpoint, Provider};
use crate::platform::environment::Environment;
use crate::platform::files;
use crate::terms::protocol::STATE_BUDGET;

pub const BODY_LIMIT: usize = 4 << 20;
const RULES_ONLY: [&str; 2] = ["JEV_SIMPLE_THRESHOLD", "JEV_COMPETENCE_FLOOR"];

pub struct DeciderSettings {
    pub mode: DeciderMode,
    pub model: String,
    pub endpoint: Endpoint,
    /// The time for a whole request, queueing included.
    pub timeout: Duration,
    pub state_budget: usize,
    pub concurrency: usize,
    pub connections: Limits,
    pub auth: Option<Credential>,
    pub allowed_hosts: Vec<String>,
    pub host: String,
    pub port: u16,
}

impl DeciderSettings {
    pub fn read(environment: &Environment) -> Result<Self> {
        let mode = match environment.get("JEV_MODE").map(|mode| mode.to_lowercase()).as_deref() {
            None | Some("auto") => match RULES_ONLY.into_iter().find(|name| environment.get(name).is_some()) {
                Some(name) => bail!("{name} has no effect in auto mode; unset it, or set JEV_MODE=rules"),
                None => DeciderMode::Auto,
            },
            Some("rules") => DeciderMode::Rules {
                simple_threshold: number(environment, RULES_ONLY[0], 0.8, 0.0..=1.0)?,
                competence_floor: number(environment, RULES_ONLY[1], 0.5, 0.0..=1.0)?,
            },
            Some(_) => bail!("JEV_MODE has to be auto or rules"),
        };
        let auth = match ["DECIDER_AUTH_HEADER_NAME", "DECIDER_AUTH_HEADER_VALUE"].map(|name| environment.get(name)) {
            [Some(name), Some(value)] => {
                Some(Credential::header(&name, &value).context("the DECIDER_AUTH_HEADER variables are not usable")?)
            }
            [None, None] => None,
            _ => bail!("set both DECIDER_AUTH_HEADER_NAME and DECIDER_AUTH_HEADER_VALUE, or neither"),
        };
        let (provider, credential) = key(environment)?;
        let model = environment.get("JEV_MODEL").unwrap_or_else(|| "typesafe/jev-1.13".into());
        let endpoint = Endpoint { url: provider.url(environment)?, credential: Some(credential) };
        let timeout = seconds(environment, "JEV_REQUEST_TIMEOUT_SECONDS", 2.8)?;
        Ok(Self {
            mode,
            model: provider.serving(&endpoint).name_for(&model),
            endpoint,
            timeout,
            state_budget: number(environment, "JEV_MAX_STATE_TOKENS", STATE_BUDGET, 1..=BODY_LIMIT)?,
            concurrency: number(environment, "JEV_MAX_CONCURRENCY", 32, 1..=100_000)?,
            connections: Limits {
                open: number(environment, "DECIDER_MAX_CONNECTIONS", 512, 1..=100_000)?,
                idle: seconds(environment, "DECIDER_IDLE_TIMEOUT_SECONDS", 30.0)?,
                grace: timeout + Duration::from_millis(200),
            },
            auth,
            allowed_hosts: allowed_hosts(environment)?,
            host: environment.get("HOST").unwrap_or_else(|| "127.0.0.1".into()),
            port: number(environment, "PORT", 8080, 0..=u16::MAX)?,
        })
    }
}

/// OpenRouter's if there is one, and a file's before a variable's.
fn key(environment: &Environment) -> Result<(Provider, Credential)> {
    for provider in [Provider::OpenRouter, Provider::TypeSafe] {
        let variable = provider.key_variable();
        let file_variable = format!("{variable}_FILE");
        if let Some(path) = environment.get(&file_variable) {
            ensure!(Path::new(&path).is_absolute(), "{file_variable} has to be an absolute path");
            let credential = files::read_named_text(path.as_ref()).and_then(|key| Credential::bearer(&key));
            return Ok((provider, credential.with_context(|| format!("{file_variable} is not usable"))?));
        }
        if let Some(key) = environment.get(variable) {
            return Ok((provider, Credential::bearer(&key).with_context(|| format!("{variable} is not usable"))?));
        }
    }
    bail!(
        "there is no key for Jev; set OPENROUTER_API_KEY_FILE to the absolute path of a file that holds one, or set TYPESAFE_API_KEY"
    )
}

fn allowed_hosts(environment: &Environment) -> Result<Vec<String>> {
    let Some(list) = environment.get("DECIDER_ALLOWED_HOSTS") else { return Ok(Vec::new()) };
    let names: Option<_> = list.split(',').map(|name| host_name(name.trim().as_bytes())).collect();
    names.context("DECIDER_ALLOWED_HOSTS has to be host names with commas between, such as decider.example.com")
}

fn seconds(environment: &Environment, name: &str, usual: f64) -> Result<Duration> {
    number(environment, name, usual, 0.001..=3600.0).map(Duration::from_secs_f64)
}

fn number<T: FromStr + PartialOrd + Display>(
    environment: &Environment,
    name: &str,
    usual: T,
    range: RangeInclusive<T>,
) -> Result<T> {
    let Some(text) = environment.get(name) else { return Ok(usual) };
    let value = text.parse().ok().filter(|value| range.contains(value));
    value.with_context(|| format!("{name} has to be a number from {} to {}", range.start(), range.end()))
}
