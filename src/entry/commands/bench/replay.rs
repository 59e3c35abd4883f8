//! `bench replay` estimates what the user's past sessions would have cost on other routes.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use jiff::Timestamp;

use super::shared::PaidCommandFlags;
use crate::bench::replay::{AskJev, Replay, ReplaySettings, usual_pins};
use crate::entry::commands::reports::start_of;
use crate::entry::config::Config;
use crate::entry::jev_access::JevAccess;
use crate::jev::Adviser;
use crate::platform::environment::Environment;
use crate::platform::home::Home;
use crate::platform::http;

/// The arguments of `bench replay`.
#[derive(Debug, Args)]
pub struct ReplayArguments {
    /// Only calls from a date, or an age such as 30d
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    pub since: Option<Timestamp>,
    /// Ask Jev what it would have chosen in Codex's own logs
    #[arg(long)]
    pub ask_jev: bool,
    #[command(flatten)]
    pub paid: PaidCommandFlags,
}

/// Runs `bench replay`. The exit code is 1 if the replay was stopped before its end.
pub async fn replay(home: &Home, ReplayArguments { since, ask_jev, paid }: ReplayArguments) -> Result<u8> {
    paid.output.ensure_writable()?;
    let config = Config::load(home)?;
    let adviser = if ask_jev { Some(patient_adviser(&config, home)?) } else { None };
    let projects = Config::projects_anywhere(home)?;
    let policy = config.policy(None);
    let replay = Replay {
        home,
        codex_home: &projects.codex_home,
        settings: ReplaySettings {
            policy: &policy,
            pins: &usual_pins(&policy),
            judge: config.verify.judge.as_ref(),
            prices: &config.prices(),
            since,
        },
        ask_jev: adviser.as_ref().map(|adviser| AskJev { adviser, projects: &projects, agreed: paid.yes }),
    };
    let estimate = replay.run(|_| {}).await?;
    paid.output.show(&estimate, &estimate.document())?;
    Ok(u8::from(estimate.stopped.is_some()))
}

/// The adviser for `--ask-jev`. Its deadline is long: no call is waiting, so a slow answer is no reason to fall back.
fn patient_adviser(config: &Config, home: &Home) -> Result<Adviser> {
    let access = JevAccess::find(&config.jev, home)?.context("--ask-jev needs Jev; `route-codex setup` takes a key")?;
    let http = http::HttpClients::new(&Environment::default())?;
    Ok(Adviser { deadline: Duration::from_secs(30), ..access.adviser(&http, &config.jev, &config.jev.model) })
}
