//! Reads the service's settings, all of which come from the environment. `docs/decider.md` lists the variables.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::access::host_name;
use super::connections::ConnectionLimits;
use super::mode::DeciderMode;
use crate::jev::route::{Credential, Endpoint, Provider};
use crate::platform::environment::Environment;
use crate::platform::files;
use crate::terms::protocol::STATE_BUDGET;

/// The size in bytes of the largest request body.
pub const BODY_LIMIT: usize = 4 << 20;

/// The settings of the decider service, each checked when it starts.
pub struct DeciderSettings {
    pub mode: DeciderMode,
    /// The version of Jev to ask, under the provider's name for it.
    pub model: String,
    /// Jev's URL and key.
    pub endpoint: Endpoint,
    /// How long a whole request may take, queueing included.
    pub timeout: Duration,
    /// The size in bytes to which a state is trimmed before Jev sees it. Despite its name, `JEV_MAX_STATE_TOKENS` is
    /// read as bytes, with no conversion.
    pub state_budget: usize,
    /// How many calls to Jev may be under way at once.
    pub concurrency: usize,
    pub connections: ConnectionLimits,
    /// The header that callers have to send, if there is one.
    pub auth: Option<Credential>,
    /// The names by which clients reach the service, as [`host_name`] spells them.
    pub allowed_hosts: Vec<String>,
    /// The address or name to listen on.
    pub host: String,
    pub port: u16,
}

impl DeciderSettings {
    /// Reads every setting. An error names the variable at fault.
    pub fn read(environment: &Environment) -> Result<Self> {
        let mode = mode(environment)?;
        let auth = auth(environment)?;
        let (provider, credential) = jev_key(environment)?;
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
            connections: ConnectionLimits {
                open: number(environment, "DECIDER_MAX_CONNECTIONS", 512, 1..=100_000)?,
                idle: seconds(environment, "DECIDER_IDLE_TIMEOUT_SECONDS", 30.0)?,
                // The margin is for sending a response that is ready only at the deadline.
                grace: timeout + Duration::from_millis(200),
            },
            auth,
            allowed_hosts: allowed_hosts(environment)?,
            host: environment.get("HOST").unwrap_or_else(|| "127.0.0.1".into()),
            port: number(environment, "PORT", 8080, 0..=u16::MAX)?,
        })
    }
}

/// Reads `JEV_MODE` and its thresholds. A threshold in `auto` mode is an error, since it would have no effect.
fn mode(environment: &Environment) -> Result<DeciderMode> {
    const SIMPLE_THRESHOLD: &str = "JEV_SIMPLE_THRESHOLD";
    const COMPETENCE_FLOOR: &str = "JEV_COMPETENCE_FLOOR";

    match environment.get("JEV_MODE").map(|mode| mode.to_lowercase()).as_deref() {
        None | Some("auto") => {
            for name in [SIMPLE_THRESHOLD, COMPETENCE_FLOOR] {
                if environment.get(name).is_some() {
                    bail!("{name} has no effect in auto mode; unset it, or set JEV_MODE=rules");
                }
            }
            Ok(DeciderMode::Auto)
        }
        Some("rules") => Ok(DeciderMode::Rules {
            simple_threshold: number(environment, SIMPLE_THRESHOLD, 0.8, 0.0..=1.0)?,
            competence_floor: number(environment, COMPETENCE_FLOOR, 0.5, 0.0..=1.0)?,
        }),
        Some(_) => bail!("JEV_MODE has to be auto or rules"),
    }
}

/// Reads the header that callers have to send, if there is one.
fn auth(environment: &Environment) -> Result<Option<Credential>> {
    match ["DECIDER_AUTH_HEADER_NAME", "DECIDER_AUTH_HEADER_VALUE"].map(|name| environment.get(name)) {
        [Some(name), Some(value)] => {
            Credential::header(&name, &value).map(Some).context("the DECIDER_AUTH_HEADER variables are not usable")
        }
        [None, None] => Ok(None),
        _ => bail!("set both DECIDER_AUTH_HEADER_NAME and DECIDER_AUTH_HEADER_VALUE, or neither"),
    }
}

/// Finds the key for Jev. OpenRouter's comes before TypeSafe's, and for each, a key in a file before one in a variable.
fn jev_key(environment: &Environment) -> Result<(Provider, Credential)> {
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

/// Reads the names in `DECIDER_ALLOWED_HOSTS`, or gives none if it is unset.
fn allowed_hosts(environment: &Environment) -> Result<Vec<String>> {
    let Some(list) = environment.get("DECIDER_ALLOWED_HOSTS") else { return Ok(Vec::new()) };
    let names: Option<_> = list.split(',').map(|name| host_name(name.trim().as_bytes())).collect();
    names.context("DECIDER_ALLOWED_HOSTS has to be host names with commas between, such as decider.example.com")
}

/// Reads a variable as a time in seconds, from a millisecond to an hour.
fn seconds(environment: &Environment, name: &str, default: f64) -> Result<Duration> {
    number(environment, name, default, 0.001..=3600.0).map(Duration::from_secs_f64)
}

/// Reads a variable as a number within `range`, or gives `default` if it is unset.
fn number<T: FromStr + PartialOrd + Display>(
    environment: &Environment,
    name: &str,
    default: T,
    range: RangeInclusive<T>,
) -> Result<T> {
    let Some(text) = environment.get(name) else { return Ok(default) };
    let value = text.parse().ok().filter(|value| range.contains(value));
    value.with_context(|| format!("{name} has to be a number from {} to {}", range.start(), range.end()))
}
