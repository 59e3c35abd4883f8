//! The ways to reach Jev, and what each calls a version.

use std::fmt;

use anyhow::{Context, Result, bail};
use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::platform::environment::Environment;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// With our question, our pinned version and our confidence floor.
    Directly(Provider),
    /// A decider service asks its own question of its own version, and tells no confidence.
    ThroughService,
}

impl Reach {
    /// The version that is asked for, if any is.
    pub fn pin(self, configured: &str) -> Option<String> {
        match self {
            Self::Directly(provider) => Some(provider.name_for_configured(configured)),
            Self::ThroughService => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Provider {
    TypeSafe,
    OpenRouter,
}

impl Provider {
    /// Every provider, in order of preference.
    pub const ALL: [Self; 2] = [Self::TypeSafe, Self::OpenRouter];

    pub fn key_variable(self) -> &'static str {
        match self {
            Self::TypeSafe => "TYPESAFE_API_KEY",
            Self::OpenRouter => "OPENROUTER_API_KEY",
        }
    }

    pub fn url_variable(self) -> &'static str {
        match self {
            Self::TypeSafe => "TYPESAFE_BASE_URL",
            Self::OpenRouter => "OPENROUTER_DECISIONS_URL",
        }
    }

    pub fn url(self, environment: &Environment) -> Result<Url> {
        let variable = self.url_variable();
        let (usual, path) = match self {
            Self::TypeSafe => ("https://api.typesafe.ai", "/v1/systemone"),
            Self::OpenRouter => ("https://openrouter.ai/api/alpha/decisions", ""),
        };
        let base = environment.get(variable).unwrap_or_else(|| usual.into());
        web_url(&format!("{}{path}", base.trim_end_matches('/'))).with_context(|| format!("{variable} is not usable"))
    }

    /// Whose own address this is.
    pub fn at(url: &Url) -> Option<Self> {
        let host = url.domain()?.trim_end_matches('.');
        let is_under =
            |domain: &str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        [(Self::TypeSafe, "typesafe.ai"), (Self::OpenRouter, "openrouter.ai")]
            .into_iter()
            .find_map(|(provider, domain)| is_under(domain).then_some(provider))
    }

    /// Who answers on this provider's route: OpenRouter also serves TypeSafe's. Behind a gateway, its key gives it away.
    pub fn serving(self, endpoint: &Endpoint) -> Self {
        let by_key = endpoint.credential.as_ref().and_then(Credential::issuer);
        Self::at(&endpoint.url).or(by_key).unwrap_or(self)
    }

    pub(super) fn name_for_configured(self, version: &str) -> String {
        self.name_for(&version.trim().to_lowercase())
    }

    /// Each provider refuses the other's name for a version.
    pub fn name_for(self, version: &str) -> String {
        let bare = version.trim_start_matches('~').trim_start_matches("typesafe/");
        let numbers: Vec<&str> = bare.strip_prefix("jev-").map_or(Vec::new(), |rest| rest.split(['.', '-']).collect());
        let is_numbered = numbers.iter().all(|number| number.parse::<u32>().is_ok());
        match (self, numbers.as_slice()) {
            (Self::OpenRouter, ["latest"]) => "~typesafe/jev-latest".into(),
            (Self::OpenRouter, _) if !is_numbered => version.to_owned(),
            (Self::TypeSafe, _) if !is_numbered => bare.to_owned(),
            (Self::TypeSafe, [major, minor]) => format!("jev-{major}.{minor}.0"),
            (Self::TypeSafe, [major, minor, date]) if date.len() == 8 => {
                format!("jev-{major}.{minor}.0")
            }
            (Self::TypeSafe, _) => bare.to_owned(),
            (Self::OpenRouter, [major, minor, patch]) if patch.len() < 8 => {
                format!("typesafe/jev-{major}.{minor}")
            }
            (Self::OpenRouter, [_, _] | [_, _, _]) => format!("typesafe/{bare}"),
            (Self::OpenRouter, _) => version.to_owned(),
        }
    }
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

    /// Only OpenRouter's keys can be told by their form.
    pub fn issuer(&self) -> Option<Provider> {
        self.value.as_bytes().starts_with(b"Bearer sk-or-").then_some(Provider::OpenRouter)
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
    /// Shows the address without anything that could be a credential.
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
            ("jev-like-4b", "jev-like-4b", "jev-like-4b"),
        ] {
            assert_eq!(Provider::ALL.map(|provider| provider.name_for(given)), [direct, routed]);
        }
    }

    #[test]
    fn the_address_says_who_serves_typesafes_route_and_failing_that_the_key() {
        for (url, key, expected) in [
            ("https://openrouter.ai/api/v1/systemone", "any", Provider::OpenRouter),
            ("https://EU.OpenRouter.ai./api/v1/systemone", "any", Provider::OpenRouter),
            ("https://gateway.test/v1/systemone", "sk-or-made-up", Provider::OpenRouter),
            ("https://api.typesafe.ai/v1/systemone", "sk-or-made-up", Provider::TypeSafe),
            ("https://notopenrouter.ai/v1/systemone", "any", Provider::TypeSafe),
        ] {
            let endpoint = Endpoint { url: web_url(url).unwrap(), credential: Credential::bearer(key).ok() };
            assert_eq!(Provider::TypeSafe.serving(&endpoint), expected, "{url}");
        }
    }
}
