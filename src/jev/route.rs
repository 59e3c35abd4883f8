//! Describes the ways to reach Jev: through which provider, at which URL, with which credential, and under which name
//! for a version.

use std::fmt;

use anyhow::{Context, Result, bail};
use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::platform::environment::Environment;

/// The length of the date in a version's name, as in `typesafe/jev-1.14-20261014`.
const DATE_DIGITS: usize = 8;

/// Whether we ask Jev ourselves, or have a decider service ask it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// We ask Jev at this provider, with our question and our pinned version. The caller can then hold Jev's confidence
    /// against the floor, which is the least confidence at which a choice is followed.
    Directly(Provider),
    /// A decider service asks its own question of its own version, and reports no confidence.
    ThroughService,
}

impl Reach {
    /// Returns the pinned version: the `configured` one, under the provider's name for it. `None` for a decider
    /// service, which chooses its own.
    pub fn pinned_version(self, configured: &str) -> Option<String> {
        match self {
            Self::Directly(provider) => Some(provider.name_for_configured(configured)),
            Self::ThroughService => None,
        }
    }
}

/// A company whose API serves Jev: TypeSafe directly, or OpenRouter as a gateway.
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

    /// The environment variable that holds the key for this provider.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::TypeSafe => "TYPESAFE_API_KEY",
            Self::OpenRouter => "OPENROUTER_API_KEY",
        }
    }

    /// The environment variable that overrides this provider's address.
    pub fn url_variable(self) -> &'static str {
        match self {
            Self::TypeSafe => "TYPESAFE_BASE_URL",
            Self::OpenRouter => "OPENROUTER_DECISIONS_URL",
        }
    }

    /// Returns the URL that questions are posted to. TypeSafe's variable holds a base, to which the path is added, and
    /// OpenRouter's holds the whole URL.
    pub fn url(self, environment: &Environment) -> Result<Url> {
        let variable = self.url_variable();
        let (usual, path) = match self {
            Self::TypeSafe => ("https://api.typesafe.ai", "/v1/systemone"),
            Self::OpenRouter => ("https://openrouter.ai/api/alpha/decisions", ""),
        };
        let base = environment.get(variable).unwrap_or_else(|| usual.into());
        let mut url = web_url(&base).with_context(|| format!("{variable} is not usable"))?;
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
        Ok(url)
    }

    /// Returns the provider whose own domain a URL is in. `None` for any other server, such as a gateway.
    pub fn owning(url: &Url) -> Option<Self> {
        let host = url.domain()?.trim_end_matches('.');
        let is_under =
            |domain: &str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        if is_under("typesafe.ai") {
            Some(Self::TypeSafe)
        } else if is_under("openrouter.ai") {
            Some(Self::OpenRouter)
        } else {
            None
        }
    }

    /// Returns the provider that really answers at `endpoint`. That need not be `self`, the provider that the user set
    /// it up for, since OpenRouter also serves TypeSafe's API.
    ///
    /// The URL's domain decides. Behind a gateway the form of the key does, and if neither tells, it is `self`.
    pub fn serving(self, endpoint: &Endpoint) -> Self {
        let by_key = endpoint.credential.as_ref().and_then(Credential::issuer);
        Self::owning(&endpoint.url).or(by_key).unwrap_or(self)
    }

    /// Translates a version from the user's config as [`Self::name_for`] does, after trimming and lowercasing it.
    pub(super) fn name_for_configured(self, version: &str) -> String {
        self.name_for(&version.trim().to_lowercase())
    }

    /// Translates a version to this provider's name for it, since each refuses the other's. TypeSafe's `jev-1.14.0` is
    /// OpenRouter's `typesafe/jev-1.14`. The name of a look-alike, which is another model behind the same API, passes
    /// unchanged.
    pub fn name_for(self, version: &str) -> String {
        let bare = version.trim_start_matches('~').trim_start_matches("typesafe/");
        let parts: Vec<&str> = bare.strip_prefix("jev-").map_or(Vec::new(), |rest| rest.split(['.', '-']).collect());
        let is_numbered = parts.iter().all(|part| part.parse::<u32>().is_ok());
        match self {
            Self::TypeSafe => match parts.as_slice() {
                [major, minor] if is_numbered => format!("jev-{major}.{minor}.0"),
                [major, minor, date] if is_numbered && date.len() == DATE_DIGITS => format!("jev-{major}.{minor}.0"),
                _ => bare.to_owned(),
            },
            Self::OpenRouter => match parts.as_slice() {
                ["latest"] => "~typesafe/jev-latest".into(),
                _ if !is_numbered => version.to_owned(),
                [major, minor, patch] if patch.len() < DATE_DIGITS => format!("typesafe/jev-{major}.{minor}"),
                // The name is a major and a minor, with or without a date, and lacks at most the prefix.
                [_, _] | [_, _, _] => format!("typesafe/{bare}"),
                _ => version.to_owned(),
            },
        }
    }
}

/// Parses a URL that has to be `http` or `https`. The error does not quote the text.
pub fn web_url(text: &str) -> Result<Url> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => bail!("it has to be a URL that starts with http:// or https://"),
    }
}

/// An HTTP header that authenticates a request. Its value is marked as sensitive, and so never shows in a log.
#[derive(Clone, Debug)]
pub struct Credential {
    pub name: HeaderName,
    pub value: HeaderValue,
}

impl Credential {
    /// Makes the `Authorization` header for an API key.
    pub fn bearer(key: &str) -> Result<Self> {
        let key = key.trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("a key is one word of printable ASCII; give the key alone, with no name, quotes or spaces");
        }
        Self::header("authorization", &format!("Bearer {key}"))
    }

    /// Returns the provider that issued the key, if its form tells. Only OpenRouter's does.
    pub fn issuer(&self) -> Option<Provider> {
        self.value.as_bytes().starts_with(b"Bearer sk-or-").then_some(Provider::OpenRouter)
    }

    /// Makes a credential from any header, as a decider service may ask for.
    pub fn header(name: &str, value: &str) -> Result<Self> {
        let name = name.trim().parse().context("the header's name is not valid")?;
        let mut value = HeaderValue::from_str(value.trim()).context("the header's value has to be one line")?;
        value.set_sensitive(true);
        Ok(Self { name, value })
    }
}

/// The URL of Jev or of a decider service, with the credential to send there, if it needs one.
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
        for (given, at_typesafe, at_openrouter) in [
            ("jev-1.14.0", "jev-1.14.0", "typesafe/jev-1.14"),
            ("typesafe/jev-1.13", "jev-1.13.0", "typesafe/jev-1.13"),
            ("typesafe/jev-1.14-20261014", "jev-1.14.0", "typesafe/jev-1.14-20261014"),
            ("jev-latest", "jev-latest", "~typesafe/jev-latest"),
            ("nimble", "nimble", "nimble"),
            ("jev-like-4b", "jev-like-4b", "jev-like-4b"),
        ] {
            assert_eq!(Provider::ALL.map(|provider| provider.name_for(given)), [at_typesafe, at_openrouter], "{given}");
        }
    }

    #[test]
    fn the_path_is_added_to_a_base_before_its_query() {
        for (base, expected) in [
            ("https://gateway.test", "https://gateway.test/v1/systemone"),
            ("https://gateway.test/jev/?token=a", "https://gateway.test/jev/v1/systemone?token=a"),
        ] {
            let environment = Environment { overrides: [("TYPESAFE_BASE_URL".into(), base.into())].into() };
            assert_eq!(Provider::TypeSafe.url(&environment).unwrap().as_str(), expected);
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
