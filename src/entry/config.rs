//! `config.toml`. Every key is optional, and an unknown one is an error.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use bytesize::ByteSize;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::checkpoint::checkpoints::Retention;
use crate::codex::launch::program::codex_home;
use crate::jev::route::web_url;
use crate::jev::version::is_alias;
use crate::platform::environment::Environment;
use crate::platform::files;
use crate::platform::home::Home;
use crate::platform::system;
use crate::routing::policy::{Budget, pair_or_off};
use crate::routing::settings::Settings;
use crate::routing::{MOST_CORRECTIONS, Policy};
use crate::session::Trial;
use crate::session::privacy::UserRules;
use crate::session::project::Projects;
use crate::terms::prices::{Price, Prices};
use crate::terms::settings::{Key, any, checked, settings};
use crate::terms::{Check, Detection, Effort, Pair};

const FOOTER_VARIABLE: &str = "ROUTE_CODEX_FOOTER";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    routing: Policy,
    budget: Budget,
    pub jev: Jev,
    pub verify: Verify,
    pub privacy: UserRules,
    pub tui: Tui,
    pub checkpoints: CheckpointLimits,
    prices: BTreeMap<String, Price>,
}

settings! {
    /// Which Jev is asked, and by what way.
    pub struct Jev in "jev" {
        /// `false` runs without Jev.
        enabled: bool = "true", any;
        /// Jev's version. An alias is refused.
        model: String = r#""jev-1.14.0""#, pinned_version;
        /// For one answer. There is no retry.
        deadline as "deadline_ms": Duration = "1500", milliseconds;
        /// A second version, asked in the background. `report summary` shows how often it agrees.
        shadow_model: Option<String>, any;
        /// The address of a decider service, which asks Jev for a whole team.
        decider_url: Option<Url>, url;
        /// The header in which a decider service wants its secret.
        decider_auth_header: String = r#""Authorization""#, any;
        /// A variable with that header's value.
        decider_auth_env: Option<String>, any;
        /// A file with that header's value.
        decider_auth_file: Option<PathBuf>, file;
    }
}

settings! {
    /// How work is examined.
    pub struct Verify in "verify" {
        /// Commands, or `{ run = "npm test", paths = ["web"] }` for changes under those paths.
        checks: Vec<Check> = "[]", any;
        /// With no check given, run the project's usual tests: `true`, `false`, or `exec` for there alone.
        detect: Detection = "true", detection;
        /// Check every task that changed files, also one that ran wholly on a model of your choice.
        always: bool = "false", any;
        /// The judge's pair, or `off`.
        judge: Option<Pair> = r#""luna/high""#, pair_or_off;
        /// How often a FAIL is sent back before the last attempt: 0 to 2.
        corrections: u8 = "1", corrections;
        /// Start the last attempt without the failed work.
        fresh_takeover: bool = "true", any;
        /// For each check and for the judge; 4 hours at most.
        timeout: Duration = r#""10m""#, time_limit;
        /// Let checks listen and connect locally. On macOS that opens the machine's own services to them, so the
        /// default there is `false`.
        loopback: bool = "true", any => where_it_is_private;
        /// Give checks the network.
        network: bool = "false", any;
        /// `false` runs checks unconfined.
        sandbox: bool = "true", any;
    }
}

settings! {
    /// How long tasks can be undone.
    pub struct CheckpointLimits in "checkpoints" {
        /// How long a task can be undone; or `off`.
        keep: Option<SignedDuration> = r#""14d""#, age_or_off;
        /// The most disk space that undo may use.
        max_size: ByteSize = r#""1GB""#, size;
    }
}

settings! {
    /// What we add to Codex's own screen.
    pub struct Tui in "tui" {
        /// Show the model and cost under the TUI's prompt.
        footer: bool = "true", any;
    }
}

/// Every key of the config, in the order in which users are shown them.
pub fn keys() -> impl Iterator<Item = &'static Key> {
    [Policy::KEYS, Budget::KEYS, Jev::KEYS, Verify::KEYS, UserRules::KEYS, CheckpointLimits::KEYS, Tui::KEYS]
        .into_iter()
        .flatten()
}

fn where_it_is_private(loopback: bool) -> bool {
    loopback && system::SANDBOX_HAS_OWN_LOOPBACK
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
            self.budget = Budget::default();
            self.verify.network &= !trial.confines_checks;
            self.verify.loopback &= !trial.confines_checks || system::SANDBOX_HAS_OWN_LOOPBACK;
            self.verify.sandbox |= trial.confines_checks;
        }
        self
    }

    /// Keeps checks as confined as they were at the launch, since an agent that can write the config could otherwise free them.
    /// Says whether that took back a change.
    pub fn confine_as(&mut self, at_launch: &Verify) -> bool {
        let Verify { network, loopback, sandbox, .. } = &mut self.verify;
        let wanted = (*network, *loopback, *sandbox);
        *network &= at_launch.network;
        *loopback &= at_launch.loopback || system::SANDBOX_HAS_OWN_LOOPBACK;
        *sandbox |= at_launch.sandbox;
        wanted != (*network, *loopback, *sandbox)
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
        let corrections = self.verify.corrections;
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

fn corrections<'de, D: Deserializer<'de>>(source: D) -> Result<u8, D::Error> {
    checked(source, |count: toml::Value| {
        let count =
            count.as_integer().and_then(|count| u8::try_from(count).ok()).filter(|count| *count <= MOST_CORRECTIONS);
        count.ok_or(anyhow!("write 0, 1 or 2"))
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The error for an unknown key lists the known ones.
    #[test]
    fn every_table_is_listed_and_every_default_can_be_written() {
        let error = toml::from_str::<Config>("unknown = 1").unwrap_err();
        for table in error.message().split('`').skip(3).step_by(2).filter(|table| *table != "prices") {
            assert!(keys().any(|key| key.name.starts_with(table)), "{table}");
        }
        for Key { name, default, .. } in keys().filter(|key| !key.default.is_empty()) {
            toml::from_str::<Config>(&format!("{name} = {default}")).unwrap();
        }
    }
}
