//! `config.toml`. Every key is optional, and an unknown one is an error.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use bytesize::ByteSize;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::codex::launch::program::codex_home;
use crate::jev::route::web_url;
use crate::jev::version::is_alias;
use crate::platform::environment::Environment;
use crate::platform::files;
use crate::platform::home::Home;
use crate::platform::system;
use crate::privacy::UserRules;
use crate::project::Projects;
use crate::routing::settings::{BudgetTable, RoutingTable, Settings, checked, pair_or_off};
use crate::routing::{MOST_CORRECTIONS, Policy};
use crate::session::Trial;
use crate::snapshot::checkpoints::Retention;
use crate::terms::prices::{Price, Prices};
use crate::terms::{Check, Detection, Effort, Pair};

const FOOTER_VARIABLE: &str = "ROUTE_CODEX_FOOTER";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    routing: RoutingTable,
    budget: BudgetTable,
    pub jev: Jev,
    pub verify: Verify,
    pub privacy: UserRules,
    pub tui: Tui,
    pub checkpoints: CheckpointLimits,
    prices: BTreeMap<String, Price>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Jev {
    pub enabled: bool,
    #[serde(deserialize_with = "pinned_version")]
    pub model: String,
    #[serde(deserialize_with = "milliseconds", rename = "deadline_ms")]
    pub deadline: Duration,
    pub shadow_model: Option<String>,
    #[serde(deserialize_with = "url")]
    pub decider_url: Option<Url>,
    pub decider_auth_header: String,
    pub decider_auth_env: Option<String>,
    #[serde(deserialize_with = "file")]
    pub decider_auth_file: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verify {
    pub checks: Vec<Check>,
    #[serde(deserialize_with = "pair_or_off")]
    pub judge: Option<Pair>,
    #[serde(deserialize_with = "time_limit")]
    pub timeout: Duration,
    pub network: bool,
    pub loopback: bool,
    pub sandbox: bool,
    #[serde(deserialize_with = "corrections")]
    pub corrections: Option<u8>,
    #[serde(deserialize_with = "detection")]
    pub detect: Detection,
    pub fresh_takeover: bool,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tui {
    pub footer: bool,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckpointLimits {
    #[serde(deserialize_with = "age_or_off")]
    keep: Option<SignedDuration>,
    #[serde(deserialize_with = "size")]
    max_size: ByteSize,
}

const USUALLY_KEPT: SignedDuration = SignedDuration::from_hours(14 * 24);

impl CheckpointLimits {
    /// `None` if none are to be kept.
    pub fn retention(&self) -> Option<Retention> {
        self.keep.map(|_| self.for_those_stored())
    }

    /// Those from before checkpoints were turned off last as long as they would by default.
    pub fn for_those_stored(&self) -> Retention {
        Retention { age: self.keep.unwrap_or(USUALLY_KEPT), bytes: self.max_size.0 }
    }
}

impl Default for CheckpointLimits {
    fn default() -> Self {
        Self { keep: Some(USUALLY_KEPT), max_size: ByteSize::gb(1) }
    }
}

impl Default for Tui {
    fn default() -> Self {
        Self { footer: true }
    }
}

impl Default for Jev {
    fn default() -> Self {
        Self {
            enabled: true,
            model: "jev-1.14.0".into(),
            deadline: Duration::from_millis(1500),
            shadow_model: None,
            decider_url: None,
            decider_auth_header: "Authorization".into(),
            decider_auth_env: None,
            decider_auth_file: None,
        }
    }
}

impl Default for Verify {
    fn default() -> Self {
        let judge = Some(Pair::new("luna", Effort::High));
        Self {
            checks: Vec::new(),
            judge,
            timeout: Duration::from_secs(600),
            network: false,
            loopback: system::SANDBOX_HAS_OWN_LOOPBACK,
            sandbox: true,
            corrections: None,
            detect: Detection::default(),
            fresh_takeover: true,
        }
    }
}

impl Config {
    pub fn load(home: &Home) -> Result<Self> {
        let file = home.config_file();
        let mut config: Self = if file.try_exists().is_ok_and(|exists| exists) {
            files::read_toml(&file).map_err(needs_repair)?
        } else {
            Self::default()
        };
        match Environment::default().get(FOOTER_VARIABLE).map(|wish| wish.to_lowercase()).as_deref() {
            Some("1" | "true" | "yes" | "on") => config.tui.footer = true,
            Some("0" | "false" | "no" | "off") => config.tui.footer = false,
            Some(other) => return Err(needs_repair(anyhow!("{FOOTER_VARIABLE} is {other:?}; set it to 0 or 1"))),
            None => {}
        }
        Ok(config)
    }

    /// A budget would change what a trial measures.
    pub fn under(mut self, trial: Option<&Trial>) -> Self {
        if let Some(trial) = trial {
            self.budget = BudgetTable::default();
            self.verify.network &= !trial.confines_checks;
            self.verify.loopback &= !trial.confines_checks || system::SANDBOX_HAS_OWN_LOOPBACK;
            self.verify.sandbox |= trial.confines_checks;
        }
        self
    }

    /// The tables that bear on the result of a comparison.
    pub fn for_comparison(&self) -> [(&'static str, String); 4] {
        [
            ("[routing]", format!("{:?}", self.routing)),
            ("[verify]", format!("{:?}", self.verify)),
            ("[jev]", format!("{:?}", self.jev)),
            ("[prices]", format!("{:?}", self.prices)),
        ]
    }

    pub fn settings(&self) -> Settings {
        Settings { routing: self.routing.clone(), budget: self.budget.clone() }
    }

    pub fn policy(&self, fixed_effort: Option<Effort>) -> Policy {
        let default = if self.jev.enabled { Policy::default() } else { Policy::without_jev() };
        let corrections = self.verify.corrections.unwrap_or(default.corrections);
        self.settings().over(Policy { corrections, fixed_effort, ..default })
    }

    /// For reading past sessions, each of which has a folder of its own.
    pub fn projects_anywhere(home: &Home) -> Result<Projects> {
        Ok(Projects {
            codex_home: codex_home()?,
            launch_folder: PathBuf::new(),
            trusted_by_flag: false,
            user_config: Some(home.config_file()),
            private_threads: home.private_threads(),
            serves_an_editor: false,
            copy_of: None,
        })
    }

    pub fn prices(&self) -> Prices {
        Prices::default().extended(self.prices.clone())
    }
}

/// Something that the user has to put right before anything can run. Exits with 2, as bad flags do.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct Misconfigured(pub anyhow::Error);

pub fn needs_repair(error: anyhow::Error) -> anyhow::Error {
    Misconfigured(anyhow!("{error:#}\nCorrect that, or run with --off to use Codex unrouted meanwhile.")).into()
}

fn corrections<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u8>, D::Error> {
    checked(source, |count: toml::Value| {
        let count =
            count.as_integer().and_then(|count| u8::try_from(count).ok()).filter(|count| *count <= MOST_CORRECTIONS);
        count.map(Some).ok_or(anyhow!("write 0, 1 or 2"))
    })
}

fn detection<'de, D: Deserializer<'de>>(source: D) -> Result<Detection, D::Error> {
    checked(source, |value: toml::Value| match value {
        toml::Value::Boolean(true) => Ok(Detection::InEveryClient),
        toml::Value::Boolean(false) => Ok(Detection::Off),
        toml::Value::String(text) if text.trim().eq_ignore_ascii_case("exec") => Ok(Detection::OnlyInExec),
        _ => Err(anyhow!("write true, false, or \"exec\" for there alone")),
    })
}

fn pinned_version<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    checked(source, |text: String| {
        let version = text.trim().to_lowercase();
        ensure!(
            !version.is_empty() && !is_alias(&version),
            "an alias can change under you; pin a version such as \"jev-1.14.0\", and try an alias as jev.shadow_model"
        );
        Ok(version)
    })
}

fn milliseconds<'de, D: Deserializer<'de>>(source: D) -> Result<Duration, D::Error> {
    checked(source, |count: i64| {
        ensure!((1..=60_000).contains(&count), "write a number of milliseconds from 1 to 60000");
        Ok(Duration::from_millis(count.unsigned_abs()))
    })
}

fn time_limit<'de, D: Deserializer<'de>>(source: D) -> Result<Duration, D::Error> {
    checked(source, |value: toml::Value| {
        let limit = match value {
            toml::Value::Integer(seconds) => Some(SignedDuration::from_secs(seconds)),
            toml::Value::String(text) => text.trim().to_lowercase().parse().ok(),
            _ => None,
        };
        let limit = limit.filter(|limit| limit.is_positive() && *limit <= SignedDuration::from_hours(4));
        limit
            .map(SignedDuration::unsigned_abs)
            .ok_or(anyhow!("write seconds, or a time such as \"10m\", of at most 4 hours"))
    })
}

fn age_or_off<'de, D: Deserializer<'de>>(source: D) -> Result<Option<SignedDuration>, D::Error> {
    checked(source, |text: String| {
        let text = text.trim().to_lowercase();
        let age = text.parse::<Span>().ok().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        ensure!(text == "off" || age.is_some_and(|age| age.is_positive()), "write an age such as \"14d\", or \"off\"");
        Ok(age)
    })
}

fn size<'de, D: Deserializer<'de>>(source: D) -> Result<ByteSize, D::Error> {
    checked(source, |text: String| {
        let size = text.trim().parse().ok().filter(|size: &ByteSize| size.0 > 0);
        size.ok_or(anyhow!(
            "write a size such as \"500MB\"; to keep none, run `route-codex config set checkpoints.keep off`"
        ))
    })
}

fn url<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Url>, D::Error> {
    checked(source, |text: String| {
        let mut url = web_url(&text)?;
        if url.path() == "/" {
            url.set_path("/v1/decisions");
        }
        Ok(Some(url))
    })
}

fn file<'de, D: Deserializer<'de>>(source: D) -> Result<Option<PathBuf>, D::Error> {
    checked(source, |text: String| files::full_path(&text).map(Some))
}
