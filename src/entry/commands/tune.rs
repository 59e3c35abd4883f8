//! `tune` recommends settings from the user's past calls, and with `--apply` writes them into the config.

use anyhow::{Context, Result};
use clap::Args;
use jiff::Timestamp;

use super::reports::start_of;
use crate::bench::replay::{Replay, ReplaySettings};
use crate::bench::tune::{RunSetup, SettingChange, Tuning};
use crate::entry::config::Config;
use crate::entry::flags::{CodexFlags, RunFlags};
use crate::entry::plan::Plan;
use crate::platform::console;
use crate::platform::home::Home;
use crate::platform::text::joined;
use crate::platform::toml_file::TomlFile;
use crate::routing::policy::Settings;

/// The arguments of `tune`.
#[derive(Debug, Args)]
pub struct TuneArguments {
    /// Show the change to config.toml, and make it
    #[arg(long)]
    apply: bool,
    /// Only go by calls from a date, or an age such as 30d
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    since: Option<Timestamp>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    codex: CodexFlags,
}

/// Runs `tune`.
pub async fn tune(home: &Home, TuneArguments { apply, since, json, codex }: TuneArguments) -> Result<()> {
    let plan = Plan::for_flags(RunFlags { route: true, ..RunFlags::default() }, &codex.arguments).await?;
    let (prices, judge) = (plan.preferences.config.prices(), plan.judge());
    let settings = ReplaySettings { policy: &plan.policy, judge: judge.as_ref(), prices: &prices, since, pins: &[] };
    let setup = RunSetup { admission: plan.admission(), obstacle: plan.obstacle() };
    let replay = Replay { home, codex_home: &plan.program.home, settings, ask_jev: None };
    let mut tuning = Tuning::from_history(replay, &setup).await?;
    if !json {
        console::out(tuning.document(&setup.admission).text())?;
    }
    let changes = &tuning.settings.changes;
    if changes.is_empty() {
        if apply {
            console::say("there is nothing to change");
        }
    } else if apply {
        let listed = joined(changes.iter().map(SettingChange::description), "\n  ");
        console::say(format!("in {}:\n  {listed}", home.config_file().display()));
        write_changes(home, changes).context("nothing was changed")?;
        console::say(
            "done. What the config lists is used even if you move to a cheaper\nmodel, so tune again when you do.",
        );
        for (file, _) in plan.preferences.project.settings.iter().filter(|(_, own)| overrides(own, changes)) {
            console::say(format!("in this project, {} still comes first", file.display()));
        }
        tuning.applied = true;
    } else if !json {
        console::out("\n  `route-codex tune --apply` makes that change.\n")?;
    }
    if json { console::json(&tuning) } else { Ok(()) }
}

/// Whether a project's file sets any of the changed keys, and so wins over the change.
fn overrides(project: &Settings, changes: &[SettingChange]) -> bool {
    project.keys().any(|key| changes.iter().any(|change| change.key_and_value().0 == key))
}

fn write_changes(home: &Home, changes: &[SettingChange]) -> Result<()> {
    let _lock = home.lock_settings()?;
    let mut file = TomlFile::open(&home.config_file())?;
    for change in changes {
        match change.key_and_value() {
            (key, Some(value)) => file.set(key, value)?,
            (key, None) => {
                file.unset(key)?;
            }
        }
    }
    file.save::<Config>()
}
