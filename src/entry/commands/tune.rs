//! `tune`: show the recommendation, and with `--apply` write it into the config.

use anyhow::{Context, Result};
use clap::Args;

use crate::bench::replay::{Replay, Terms};
use crate::bench::tune::{Change, Tuning, edited};
use crate::codex::launch::program::codex_home;
use crate::entry::config::Config;
use crate::platform::files::RealPath;
use crate::platform::home::Home;
use crate::platform::text::joined;
use crate::platform::{console, files};

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Debug, Default, Args)]
pub struct TuneArguments {
    /// Show the change to config.toml, and make it
    #[arg(long)]
    apply: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn tune(home: &Home, TuneArguments { apply, json }: TuneArguments) -> Result<()> {
    let config = Config::load(home)?;
    let terms = Terms {
        policy: &config.policy(None),
        judge: config.verify.judge.as_ref(),
        prices: &config.prices(),
        since: None,
    };
    let mut tuning = Tuning::from_history(&Replay { home, codex_home: &codex_home()?, terms, ask_jev: None }).await?;
    if !json {
        console::out(tuning.document().text())?;
    }
    let changes = &tuning.settings.changes;
    let listed = joined(changes.iter().map(Change::description), "\n  ");
    if changes.is_empty() {
        if apply {
            console::say("there is nothing to change");
        }
    } else if apply {
        console::say(format!("in {}:\n  {listed}", home.config_file().display()));
        write(home, changes).context("nothing was changed")?;
        console::say(
            "done. What the config lists is used even if you move to a cheaper\nmodel, so tune again when you do.",
        );
        tuning.applied = true;
    } else if !json {
        console::out("\n  `route-codex tune --apply` makes that change.\n")?;
    }
    if json { console::json(&tuning) } else { Ok(()) }
}

fn write(home: &Home, changes: &[Change]) -> Result<()> {
    // A config that is a link stays one.
    let file = home.config_file().real_path().unwrap_or_else(|_| home.config_file());
    let (before, mark) = if file.exists() {
        let has_mark = files::read(&file)?.starts_with(BYTE_ORDER_MARK.as_bytes());
        (files::read_text(&file)?, if has_mark { BYTE_ORDER_MARK } else { "" })
    } else {
        (String::new(), "")
    };
    let after = edited(&before, changes)?;
    files::parse_toml::<Config>(&after, &file)?;
    files::write_private(&file, format!("{mark}{after}"))
}
