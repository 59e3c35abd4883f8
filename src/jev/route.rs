//! The ways to reach Jev, and what each calls a version.

use std::fmt;

use anyhow::{Context, Result, bail};
use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::platform::http::Environment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Provider {
    TypeSafe,
    OpenRouter,
}

impl Provider {
    /// In order of preference.
    pub const ALL: [Self; 2] = [Self::TypeSafe, Self::OpenRouter];

    pub fn key_variable(self) -> &'static str {
        match self {
            Self::TypeSafe => "TYPESAFE_API_KEY",
            Self::OpenRouter => "OPENROUTER_API_KEY",
        }
    }

    pub fn url(self, environment: &Environment) -> Result<Url> {
        let (variable, usual, path) = match self {
            Self::TypeSafe => ("TYPESAFE_BASE_URL", "https://api.typesafe.ai", "/v1/systemone"),
            Self::OpenRouter => ("OPENROUTER_DECISIONS_URL", "https://openrouter.ai/api/alpha/decisions", ""),
        };
        let base = environment.get(variable).unwrap_or_else(|| usual.into());
        web_url(&format!("{}{path}", base.trim_end_matches('/'))).with_context(|| format!("{variable} is not usable"))
    }

    /// Each provider refuses the other's name for a version.
    pub fn name_for(self, version: &str) -> String {
        let bare = version.trim_start_matches('~').trim_start_matches("typesafe/");
        let numbers: Vec<&str> = bare.strip_prefix("jev-").map_or(Vec::new(), |rest| rest.split(['.', '-']).collect());
        match (self, numbers.as_slice()) {
            (Self::TypeSafe, [major, minor]) => format!("jev-{major}.{minor}.0"),
            (Self::TypeSafe, [major, minor, date]) if date.len() == 8 => {
                format!("jev-{major}.{minor}.0")
            }
            (Self::TypeSafe, _) => bare.to_owned(),
            (Self::OpenRouter, ["latest"]) => "~typesafe/jev-latest".into(),
            (Self::OpenRouter, [major, minor, patch]) if patch.len() < 8 => {
                format!("typesafe/jev-{major}.{minor}")
            }
            (Self::OpenRouter, [_, _]) => format!("typesafe/{bare}"),
            (Self::OpenRouter, _) => version.to_owned(),
        }
    }
}

pub fn is_alias(version: &str) -> bool {
    version.starts_with('~') || version.ends_with("-latest") || version.ends_with("-preview")
}

/// OpenRouter adds a date to the name that it was asked for, and Ollama a tag.
pub fn is_version(resolved: &str, pinned: &str) -> bool {
    resolved.strip_prefix(pinned).is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', ':']))
}

pub fn web_url(text: &str) -> Result<Url> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => bail!("it has to be a URL that starts with http:// or https://"),
    }
}

/// A header whose value never shows in a log.
#[derive(Clone, Debug)]
pub struct Credential {
    pub name: HeaderName,
    pub value: HeaderValue,
}

impl Credential {
    pub fn bearer(key: &str) -> Result<Self> {
        let key = key.trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("a key is one word of printable ASCII; give the key alone, with no name, quotes or spaces");
        }
        Self::header("authorization", &format!("Bearer {key}"))
    }

    pub fn header(name: &str, value: &str) -> Result<Self> {
        let name = name.trim().parse().context("the header's name is not valid")?;
        let mut value = HeaderValue::from_str(value.trim()).context("the header's value has to be one line")?;
        value.set_sensitive(true);
        Ok(Self { name, value })
    }
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub url: Url,
    pub credential: Option<Credential>,
}

impl fmt::Display for Endpoint {
    /// Without anything that could be a credential.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pin_serves_both_providers() {
        for (given, direct, routed) in [
            ("jev-1.14.0", "jev-1.14.0", "typesafe/jev-1.14"),
            ("typesafe/jev-1.13", "jev-1.13.0", "typesafe/jev-1.13"),
            ("typesafe/jev-1.14-20261014", "jev-1.14.0", "typesafe/jev-1.14-20261014"),
            ("jev-latest", "jev-latest", "~typesafe/jev-latest"),
            ("nimble", "nimble", "nimble"),
        ] {
            assert_eq!(Provider::ALL.map(|provider| provider.name_for(given)), [direct, routed]);
        }
    }

    #[test]
    fn a_longer_number_is_another_version() {
        assert!(is_version("typesafe/jev-1.14-20261014", "typesafe/jev-1.14"));
        assert!(!is_version("typesafe/jev-1.14-20261014", "typesafe/jev-1.1"));
    }
}
