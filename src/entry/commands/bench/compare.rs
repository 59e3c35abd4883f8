//! `bench compare` measures routing against pinned pairs. This module fixes the whole experiment before any money is
//! spent, and then starts it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::arms::Arms;
use super::shared::{PaidCommandFlags, acceptance, plan_trials};
use crate::bench::compare::tasks::{self, BenchTask};
use crate::bench::compare::{AttemptRunner, Comparison, Journal};
use crate::bench::past_requests::PastRequests;
use crate::entry::config::Config;
use crate::entry::flags::CodexFlags;
use crate::entry::plan::Plan;
use crate::jev::question::QUESTION_VERSION;
use crate::platform::foreground::Signals;
use crate::platform::home::Home;
use crate::routing::deny::PrivacyRefusal;
use crate::routing::{POLICY_VERSION, pairs};
use crate::session::privacy;
use crate::session::project::Projects;
use crate::terms::{Effort, Pair, Usd};

/// The arguments of `bench compare`.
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
    pub paid: PaidCommandFlags,
    #[command(flatten)]
    pub codex: CodexFlags,
}

/// Runs `bench compare`, or takes up an unfinished comparison of the same tasks and arms. The exit code is 1 if a fault
/// stopped it.
pub async fn compare(home: &Home, arguments: CompareArguments) -> Result<u8> {
    let CompareArguments { history, limit, jobs, seed, budget, fresh, .. } = arguments;
    let config = Config::load(home)?;
    let projects = Config::projects_anywhere(home)?;
    let mut tasks = arguments.tasks.as_deref().map(tasks::read).transpose()?.unwrap_or_default();
    arguments.paid.output.ensure_writable()?;
    let repeats = arguments.repeats.unwrap_or(if history { 1 } else { 3 });
    // These choices identify the journal, so that the same command takes an unfinished comparison up again.
    let experiment = (&tasks, limit, &arguments.arm, repeats, seed);
    // `--check` starts from an empty journal too, but never saves it, so the stored runs stay.
    let mut journal = Journal::open(&home.comparisons(), &experiment, fresh || arguments.check)?;
    if history {
        tasks = PastRequests { projects: &projects, seed, limit: limit.get() }.draw(&journal.entries.tasks).await?;
    }
    for task in &mut tasks {
        task.resolve_commits(&mut journal.entries.commits).await?;
    }
    let acceptance = acceptance(home, &config, arguments.tasks.as_deref()).await?;
    if arguments.check {
        return Signals::catch()?.unless_stopped(acceptance.validate(&tasks)).await.map(|()| 0);
    }

    // The plan is made for an empty folder: each run is in a copy of its own, so the current project has no say.
    let (plan, runner) = plan_trials(arguments.codex.arguments, tempfile::tempdir()?.path()).await?;
    ensure_it_can_be_routed(&plan, &projects, &tasks)?;
    let Arms { pinned, planners, pin_to_beat } = Arms::choose(&plan, &arguments.arm, history)?;
    let grading_pair = pairs::judge(&Pair::new("sol", Effort::Medium), &plan.discovery.catalog, &plan.host);
    let paid_for = [&pinned[..], std::slice::from_ref(&grading_pair)].concat();
    plan.ensure_costs_are_known(&paid_for).context("the cost of a comparison could not be known")?;
    let other_circumstances = [
        ("the models", serde_json::to_string(&(&paid_for, &plan.host, &plan.menu.offered))?),
        ("Codex's version, sign-in or flags", serde_json::to_string(&(plan.proof_subject(), &runner.codex_flags))?),
        ("route-codex's policy", format!("{QUESTION_VERSION} {POLICY_VERSION}")),
        ("--run-timeout", arguments.run_timeout.to_string()),
    ];
    journal.ensure_same_circumstances(&[Config::for_comparison(home)?, other_circumstances].concat())?;

    let run_limit = Duration::from_secs(arguments.run_timeout * 60);
    let comparison = Comparison {
        attempts: AttemptRunner {
            runner: &runner,
            acceptance: &acceptance,
            discovery: &plan.discovery,
            grading_pair,
            run_limit,
        },
        tasks: &tasks,
        pinned,
        planners,
        host: plan.host.clone(),
        pin_to_beat,
        dearest: plan.pairs_in_use().iter().max_by_key(|pair| pair.family()).unwrap_or(&plan.host).clone(),
        judge: plan.judge(),
        uses_jev: plan.policy.uses_jev,
        repeats,
        seed,
        jobs,
        budget,
        agreed: arguments.paid.yes,
    };
    let results = comparison.run(journal).await?;
    arguments.paid.output.show(&results, &results.document())?;
    Ok(u8::from(results.was_stopped_by_a_fault))
}

/// Fails if the routed arm would stay on the host for any task, or if hooks of the user's would run in it. Such a
/// comparison would cost money and measure nothing.
fn ensure_it_can_be_routed(plan: &Plan, projects: &Projects, tasks: &[BenchTask]) -> Result<()> {
    if let Some(why) = plan.obstacle() {
        bail!("the routed arm would not be routed: {why}");
    }
    ensure!(
        plan.discovery.knows_all_hooks,
        "the hooks of your Codex profile cannot be turned off; use one that has none"
    );
    // Privacy rules only keep a task from Jev.
    if !plan.policy.uses_jev {
        return Ok(());
    }
    for task in tasks {
        let Some(original) = task.original() else { continue };
        match privacy::inspect_folder(projects, &original.join(task.folder.clone().unwrap_or_default())) {
            Ok(_) => {}
            Err(PrivacyRefusal::InDoubt(why)) => bail!("the task {:?} would not be routed. {why}", task.id),
            Err(_) => {
                bail!("the task {:?} would not be routed, since privacy.deny lists {}", task.id, original.display())
            }
        }
    }
    Ok(())
}
