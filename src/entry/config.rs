//! The user's `config.toml`. Every key is optional, and an unknown one is an error.
//!
//! # Adding a key
//!
//! A key is one row in a [`settings!`] table. From that row come the struct's field, its default, its parsing, its
//! place in the `config` command and the shell completions, and its line in the reference. A row looks like this:
//!
//! ```text
//! /// How often a FAIL is sent back before the last attempt: 0 to 2.
//! corrections: u8 = "1", corrections;
//! ```
//!
//! The doc comment is the explanation that users read. Then come the key's name, its type, its default as TOML, and its
//! parser. The parser is [`any`] if every value of the type will do, and otherwise a function like those at the end of
//! this file. A key with no default leaves out `= "…"`, and is an `Option`. A row that ends in `=> function` has its
//! default adjusted by that function.
//!
//! **A routing key**, under `[routing]` or `[budget]`:
//!
//! 1. Add the row to [`Policy`] or [`Budget`], in `routing/policy.rs`.
//! 2. Read the field in the routing rule that needs it, which is given the [`Policy`]. There is nothing to wire up: a
//!    project's `.route-codex.toml` can set the key too, and `status` lists its value and the file that set it.
//! 3. Raise [`POLICY_VERSION`](crate::routing::POLICY_VERSION) if the key's default changes what a call runs on.
//!
//! **Any other key:**
//!
//! 1. Add the row to its table in this file, such as [`VerifySettings`]. The table for `[privacy]` is [`UserRules`].
//! 2. Use the field. A command reads it from [`Config::load`]. The other rooms cannot see [`Config`], so for a run,
//!    hand the value over in `launch/wiring.rs`: `Wiring::rules` is for the conversation, `Wiring::services` for the
//!    session, and `Wiring::examiner` for checks and the judge. Add a field to the struct that the function builds.
//!    All three are called again when the config changes in a running TUI or app-server.
//! 3. If the key can loosen the sandbox of checks, guard it in [`Config::confine_as`] and [`Config::for_trial`].
//!
//! A whole new table also needs a field in [`Config`] and a place in [`keys`].
//!
//! After either kind, `UPDATE_SNAPSHOTS=1 cargo test --bins generated_docs` writes the key into `docs/reference.md`.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use bytesize::ByteSize;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use url::Url;

use super::exit::needs_repair;
use super::variables::Variables;
use crate::checkpoint::checkpoints::Retention;
use crate::codex::launch::program::codex_home;
use crate::jev::route::web_url;
use crate::jev::version::is_alias;
use crate::platform::home::Home;
use crate::platform::{files, system};
use crate::routing::policy::{Budget, Settings, pair_or_off};
use crate::routing::{MOST_CORRECTIONS, Policy};
use crate::session::Trial;
use crate::session::privacy::UserRules;
use crate::session::project::Projects;
use crate::terms::prices::{Price, Prices};
use crate::terms::settings::{SettingKey, any, checked, settings};
use crate::terms::{Check, Detection, Effort, Pair};

/// The default of `checkpoints.keep`, for checkpoints that are still stored after it was set to `off`.
const DEFAULT_CHECKPOINT_AGE: SignedDuration = SignedDuration::from_hours(14 * 24);

/// The user's config file, with a field for each table. A key that the file does not set has its default.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The `[routing]` table as written. [`Config::policy`] makes the policy that is in force from it.
    routing: Policy,
    budget: Budget,
    pub jev: JevSettings,
    pub verify: VerifySettings,
    pub privacy: UserRules,
    pub tui: TuiSettings,
    pub checkpoints: CheckpointLimits,
    /// The user's own prices, by model. [`Config::prices`] adds them to the built-in ones.
    prices: BTreeMap<String, Price>,
}

settings! {
    /// The `[jev]` table: which version of Jev is asked, and by what way.
    pub struct JevSettings in "jev" {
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
    /// The `[verify]` table: how a task's work is checked and judged, and what follows a FAIL.
    pub struct VerifySettings in "verify" {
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
        loopback: bool = "true", any => loopback_if_private;
        /// Give checks the network.
        network: bool = "false", any;
        /// `false` runs checks unconfined.
        sandbox: bool = "true", any;
    }
}

settings! {
    /// The `[checkpoints]` table: how long tasks can be undone, and in how much space.
    pub struct CheckpointLimits in "checkpoints" {
        /// How long a task can be undone; or `off`.
        keep: Option<SignedDuration> = r#""14d""#, age_or_off;
        /// The most disk space that undo may use.
        max_size: ByteSize = r#""1GB""#, size;
    }
}

settings! {
    /// The `[tui]` table: what we add to Codex's own screen.
    pub struct TuiSettings in "tui" {
        /// Show the model and cost under the TUI's prompt.
        footer: bool = "true", any;
    }
}

/// Every key of the config, in the order in which users are shown them.
pub fn keys() -> impl Iterator<Item = &'static SettingKey> {
    [
        Policy::KEYS,
        Budget::KEYS,
        JevSettings::KEYS,
        VerifySettings::KEYS,
        UserRules::KEYS,
        CheckpointLimits::KEYS,
        TuiSettings::KEYS,
    ]
    .into_iter()
    .flatten()
}

impl Config {
    /// Reads the user's config, and applies `ROUTE_CODEX_FOOTER`. A missing file gives the defaults.
    pub fn load(home: &Home) -> Result<Self> {
        let mut config: Self = read_config_file(home)?;
        if let Some(footer) = Variables::of_this_process().footer().map_err(needs_repair)? {
            config.tui.footer = footer;
        }
        Ok(config)
    }

    /// Adjusts the config for a run that `prove` or `bench compare` directs. Such a run has no budget, which would
    /// change what it measures, and the trial may confine its checks.
    pub fn for_trial(mut self, trial: Option<&Trial>) -> Self {
        let Some(trial) = trial else { return self };
        self.budget = Budget::default();
        if trial.confines_checks {
            self.verify.network = false;
            self.verify.loopback = loopback_if_private(self.verify.loopback);
            self.verify.sandbox = true;
        }
        self
    }

    /// Keeps checks at least as confined as they were at the launch, since an agent that can write the config could
    /// otherwise free them. The loopback may still be turned on where the sandbox has its own, which leads nowhere.
    /// Returns whether that took back a change.
    pub fn confine_as(&mut self, at_launch: &VerifySettings) -> bool {
        let VerifySettings { network, loopback, sandbox, .. } = &mut self.verify;
        let wanted = (*network, *loopback, *sandbox);
        *network &= at_launch.network;
        *loopback &= at_launch.loopback || system::SANDBOX_ISOLATES_LOOPBACK;
        *sandbox |= at_launch.sandbox;
        wanted != (*network, *loopback, *sandbox)
    }

    /// The tables that bear on the result of a comparison, each with its name and the keys that the user has set in it.
    ///
    /// A comparison's journal stores a digest of each text, and refuses to go on once one differs. The text is TOML, so
    /// it depends on no name in our code.
    pub fn for_comparison(home: &Home) -> Result<[(&'static str, String); 4]> {
        let tables: toml::Table = read_config_file(home)?;
        Ok(["[routing]", "[verify]", "[jev]", "[prices]"].map(|name| {
            let table = tables.get(name.trim_matches(['[', ']'])).and_then(toml::Value::as_table);
            (name, table.map(ToString::to_string).unwrap_or_default())
        }))
    }

    /// The `[routing]` and `[budget]` tables, as a layer that a project's file can be laid over.
    pub fn settings(&self) -> Settings {
        Settings { routing: self.routing.clone(), budget: self.budget.clone() }
    }

    /// The user's routing policy, before any project's settings. `fixed_effort` is an effort named on Codex's command
    /// line, which every pair then takes.
    pub fn policy(&self, fixed_effort: Option<Effort>) -> Policy {
        let default = if self.jev.enabled { Policy::default() } else { Policy::without_jev() };
        let corrections = self.verify.corrections;
        self.settings().over(Policy { corrections, fixed_effort, ..default })
    }

    /// A reader of projects' rules that is tied to no launch folder, for commands that go through past sessions, each
    /// of which has a folder of its own.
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

    /// The built-in prices, extended by the user's `[prices]`.
    pub fn prices(&self) -> Prices {
        Prices::default().extended(self.prices.clone())
    }
}

impl CheckpointLimits {
    /// The limits for new checkpoints, or `None` if none are to be kept.
    pub fn retention(&self) -> Option<Retention> {
        self.keep.is_some().then(|| self.retention_of_stored())
    }

    /// The limits for checkpoints that are already stored. If checkpoints have since been turned off, these last as
    /// long as they would by default.
    pub fn retention_of_stored(&self) -> Retention {
        Retention { age: self.keep.unwrap_or(DEFAULT_CHECKPOINT_AGE), bytes: self.max_size.0 }
    }
}

/// Parses the user's config file. A missing file gives the defaults.
fn read_config_file<Parsed: DeserializeOwned + Default>(home: &Home) -> Result<Parsed> {
    let file = home.config_file();
    if file.exists() { files::read_toml(&file).map_err(needs_repair) } else { Ok(Parsed::default()) }
}

/// Allows loopback only on a system whose sandbox has a loopback of its own. Elsewhere it would open the machine's
/// services to a check.
fn loopback_if_private(loopback: bool) -> bool {
    loopback && system::SANDBOX_ISOLATES_LOOPBACK
}

fn corrections<'de, D: Deserializer<'de>>(source: D) -> Result<u8, D::Error> {
    checked(source, |count: toml::Value| match count.as_integer().map(u8::try_from) {
        Some(Ok(count)) if count <= MOST_CORRECTIONS => Ok(count),
        _ => Err(anyhow!("write 0, 1 or 2")),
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

/// Parses a version of Jev, and refuses an alias.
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

/// Parses a number of seconds, or a time such as `10m`.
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

/// Parses a decider service's address. One without a path gets `/v1/decisions`.
fn url<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Url>, D::Error> {
    checked(source, |text: String| {
        let mut url = web_url(&text)?;
        if url.path() == "/" {
            url.set_path("/v1/decisions");
        }
        Ok(Some(url))
    })
}

/// Parses a path that is absolute, or starts with `~/`.
fn file<'de, D: Deserializer<'de>>(source: D) -> Result<Option<PathBuf>, D::Error> {
    checked(source, |text: String| files::full_path(&text).map(Some))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_table_has_its_keys_listed() {
        // The error for an unknown table names the known ones, each in backticks.
        let error = toml::from_str::<Config>("unknown = 1").unwrap_err();
        let known: BTreeSet<_> = error.message().split('`').skip(3).step_by(2).collect();
        let listed = keys().map(|key| key.name.split_once('.').unwrap().0);
        assert_eq!(known, listed.chain(["prices"]).collect());
    }

    #[test]
    fn every_default_can_be_written() {
        for SettingKey { name, default, .. } in keys().filter(|key| !key.default.is_empty()) {
            toml::from_str::<Config>(&format!("{name} = {default}")).unwrap();
        }
    }
}
