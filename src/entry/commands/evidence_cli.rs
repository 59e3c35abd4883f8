//! The arguments of `prove` and `bench`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use jiff::Timestamp;

use super::reports::{Output, start_of};
use crate::terms::Usd;

#[derive(Debug, Args)]
pub struct Paid {
    /// Spend without asking first
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
pub struct ProveArguments {
    #[command(flatten)]
    pub paid: Paid,
    #[command(flatten)]
    pub codex: CodexFlags,
}

#[derive(Debug, Subcommand)]
pub enum Bench {
    /// Estimate what past sessions would have cost on other routes; offline
    Replay(ReplayArguments),
    /// Measure routing against sol/low, on your past requests or on a file of tasks
    Compare(CompareArguments),
    /// Print tasks for `bench compare`: six small ones, or a draft from your own work
    Tasks(TasksArguments),
    /// The same as `bench tasks`
    #[command(hide = true)]
    Starter,
}

#[derive(Debug, Args)]
pub struct ReplayArguments {
    /// Only calls from a date, or an age such as 30d
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    pub since: Option<Timestamp>,
    /// Ask Jev what it would have chosen in Codex's own logs
    #[arg(long)]
    pub ask_jev: bool,
    #[command(flatten)]
    pub paid: Paid,
}

#[derive(Debug, Args)]
pub struct CompareArguments {
    /// As `route-codex bench tasks` prints it
    #[arg(value_name = "TASKS.toml", required_unless_present = "history")]
    pub tasks: Option<PathBuf>,
    /// Take the tasks from your own past requests, and set routing against sol/low
    #[arg(long, conflicts_with = "tasks")]
    pub history: bool,
    /// The most requests to take
    #[arg(long, value_name = "N", default_value = "24", conflicts_with = "tasks")]
    pub limit: NonZeroUsize,
    /// How many runs go at once
    #[arg(long, value_name = "N", default_value = "1")]
    pub jobs: NonZeroUsize,
    /// One more model to compare, such as sol/high, `host` for your own, or planner=PAIR; repeatable
    #[arg(long, value_name = "PAIR")]
    pub arm: Vec<String>,
    /// Runs of each task on each side [default: 3, or 1 with --history]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=100))]
    pub repeats: Option<u32>,
    /// For the choice of requests, the order of runs, and the intervals
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Start no further run once this many dollars are spent [default with --history: twice the estimate]
    #[arg(long, value_name = "USD", value_parser = Usd::typed)]
    pub budget: Option<Usd>,
    /// Minutes after which a run is killed, and counts as failed
    #[arg(long, value_name = "MINUTES", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=1440))]
    pub run_timeout: u64,
    /// Start again, and forget the runs made so far
    #[arg(long)]
    pub fresh: bool,
    /// Spend nothing: see that each task fails as it is, and passes with its reference fix
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub paid: Paid,
    #[command(flatten)]
    pub codex: CodexFlags,
}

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

/// Codex's own flags, for a command that has to know which profile or provider is meant.
#[derive(Debug, Args)]
pub struct CodexFlags {
    /// Flags for Codex, such as -p PROFILE
    #[arg(last = true, value_name = "CODEX FLAGS")]
    pub arguments: Vec<OsString>,
}
