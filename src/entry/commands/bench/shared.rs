//! The flags and the setup that `prove` and the `bench` commands have in common.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::bench::Runner;
use crate::bench::compare::acceptance::AcceptanceRunner;
use crate::checkpoint::git::PLACING_VARIABLES;
use crate::codex::launch::arguments::Invocation;
use crate::codex::launch::program::Program;
use crate::codex::launch::sealed;
use crate::codex::log;
use crate::entry::commands::reports::OutputFlags;
use crate::entry::config::{Config, VerifySettings};
use crate::entry::flags::RunFlags;
use crate::entry::plan::Plan;
use crate::jev::route::Provider;
use crate::platform::files::RealPath;
use crate::platform::home::Home;

/// The flags of a command that may spend money, and that shows a result.
#[derive(Debug, Args)]
pub struct PaidCommandFlags {
    /// Spend without asking first
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub output: OutputFlags,
}

/// Plans a routed `exec` in `folder`, and makes the [`Runner`] that starts such runs. The plan is for `exec` because
/// that is what trials run, and because `exec` can be signed in by `CODEX_API_KEY`, which the TUI ignores.
pub async fn plan_trials(codex_flags: Vec<OsString>, folder: &Path) -> Result<(Plan, Runner)> {
    let mut arguments = [&codex_flags[..], &["exec".into()]].concat();
    let invocation = Invocation::read(&arguments).ok().context("after --, give only flags that route-codex knows")?;
    sealed::ensure_harmless(&invocation)?;
    arguments.extend(["-C".into(), folder.into()]);
    let plan = Plan::for_flags(RunFlags { route: true, ..RunFlags::default() }, &arguments).await?;
    if plan.preferences.is_off() {
        bail!("routing is off, so no call would be switched; run `route-codex on`, and unset ROUTE_CODEX_OFF");
    }
    let started_in = std::env::current_dir().context("the current folder cannot be read")?;
    let runner = Runner {
        home: plan.preferences.home.clone(),
        started_in,
        codex_flags,
        prices: plan.preferences.config.prices(),
    };
    Ok((plan, runner))
}

/// Sets up the running of tasks' acceptance checks. The checks get no key for Jev, and none of the variables that would
/// lead git to the user's repository. The places that could give a task's answer away are listed for hiding: our
/// checkpoints, the file of tasks, and Codex's own past.
pub async fn acceptance(home: &Home, config: &Config, task_file: Option<&Path>) -> Result<AcceptanceRunner> {
    let mut program = Program::locate().await?;
    program.withheld.extend(Provider::ALL.map(|provider| provider.key_variable().to_owned()));
    program.withheld.extend(config.jev.decider_auth_env.clone());
    program.withheld.extend(PLACING_VARIABLES.map(Into::into));
    let task_file = task_file.filter(|file| file.is_file()).map(Path::to_owned);
    let ours = [home.checkpoints()].into_iter().chain(task_file).filter_map(|path| path.real_path().ok());
    let answers = ours.chain(log::history_paths(&program.home)).collect();
    let VerifySettings { timeout, network, sandbox, .. } = config.verify;
    Ok(AcceptanceRunner { program, timeout, network, sandbox, answers })
}
