//! `bench tasks` prints a file of tasks for `bench compare`: the starter tasks, or a draft from the user's own work.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};

use super::shared::acceptance;
use crate::bench::compare::tasks::{self, TaskFile};
use crate::bench::draft::Draft;
use crate::bench::past_requests::{self, PastRequests};
use crate::entry::config::Config;
use crate::platform::console;
use crate::platform::foreground::Signals;
use crate::platform::home::Home;

/// The arguments of `bench tasks`.
#[derive(Debug, Args)]
#[command(group = ArgGroup::new("source").args(["from_git", "from_history"]))]
pub struct TasksArguments {
    /// Draft from the first requests of your past sessions
    #[arg(long)]
    pub from_history: bool,
    /// Draft from commits that changed both code and tests; fetches their dependencies and runs their tests
    #[arg(long, value_name = "FOLDER", value_hint = clap::ValueHint::DirPath)]
    pub from_git: Option<PathBuf>,
    /// Each task's setup command, in place of the one that a lock file suggests
    #[arg(long, value_name = "COMMAND", requires = "from_git")]
    pub setup: Option<String>,
    /// The most tasks to draft [default: 20 commits, or 24 requests]
    #[arg(long, requires = "source")]
    pub limit: Option<NonZeroUsize>,
}

/// Runs `bench tasks`.
pub async fn print(home: &Home, TasksArguments { from_git, from_history, setup, limit }: TasksArguments) -> Result<()> {
    let limit_or = |default| limit.map_or(default, NonZeroUsize::get);
    if from_history {
        let projects = Config::projects_anywhere(home)?;
        let task = PastRequests { projects: &projects, seed: 1, limit: limit_or(24) }.draw(&[]).await?;
        return console::out(past_requests::HEADER.to_owned() + &toml::to_string(&TaskFile { task })?);
    }
    let Some(folder) = from_git else { return print_starter() };
    let acceptance = acceptance(home, &Config::load(home)?, None).await?;
    let draft = Draft { acceptance: &acceptance, folder: &folder, setup, limit: limit_or(20) };
    console::out(Signals::catch()?.unless_stopped(draft.run()).await?)
}

/// Prints the small tasks that come with route-codex.
pub fn print_starter() -> Result<()> {
    console::out(tasks::STARTER)
}
