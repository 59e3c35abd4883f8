//! `bench compare` and `bench tasks`: fixing an experiment before any money is spent.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::evidence::runner;
use super::evidence_cli::{CompareArguments, TasksArguments};
use crate::bench::compare::acceptance::Acceptance;
use crate::bench::compare::tasks::{self, BenchTask, TaskFile};
use crate::bench::compare::{Attempts, Comparison, Journal, PIN_TO_BEAT};
use crate::bench::draft::Draft;
use crate::bench::past_requests::{self, PastRequests};
use crate::checkpoint::git::PLACING_VARIABLES;
use crate::codex::launch::program::Program;
use crate::codex::log;
use crate::entry::config::{Config, Verify};
use crate::entry::plan::Plan;
use crate::jev::question::QUESTION_VERSION;
use crate::jev::route::Provider;
use crate::platform::console;
use crate::platform::files::RealPath;
use crate::platform::foreground::Signals;
use crate::platform::home::Home;
use crate::routing::deny::Refusal;
use crate::routing::policy::Planner;
use crate::routing::{POLICY_VERSION, pairs};
use crate::session::privacy;
use crate::session::project::Projects;
use crate::terms::{Effort, Pair};

pub async fn print_tasks(
    home: &Home,
    TasksArguments { from_git, from_history, setup, limit }: TasksArguments,
) -> Result<()> {
    let limit = |usual| limit.map_or(usual, NonZeroUsize::get);
    if from_history {
        let projects = Config::projects_anywhere(home)?;
        let task = PastRequests { projects: &projects, seed: 1, limit: limit(24) }.draw(&[]).await?;
        return console::out(past_requests::HEADER.to_owned() + &toml::to_string(&TaskFile { task })?);
    }
    let Some(folder) = from_git else { return console::out(tasks::STARTER) };
    let acceptance = acceptance(home, &Config::load(home)?, None).await?;
    let draft = Draft { acceptance: &acceptance, folder: &folder, setup, limit: limit(20) };
    console::out(Signals::catch()?.unless_stopped(draft.run()).await?)
}

pub async fn compare(home: &Home, arguments: CompareArguments) -> Result<u8> {
    let CompareArguments { history, limit, jobs, seed, budget, fresh, .. } = arguments;
    let config = Config::load(home)?;
    let projects = Config::projects_anywhere(home)?;
    let mut tasks = arguments.tasks.as_deref().map(tasks::read).transpose()?.unwrap_or_default();
    arguments.paid.output.ensure_writable()?;
    let repeats = arguments.repeats.unwrap_or(if history { 1 } else { 3 });
    let experiment = (&tasks, limit, &arguments.arm, repeats, seed);
    let mut journal = Journal::open(&home.comparisons(), &experiment, fresh || arguments.check)?;
    if history {
        tasks = PastRequests { projects: &projects, seed, limit: limit.get() }.draw(&journal.entries.tasks).await?;
    }
    for task in &mut tasks {
        task.fix_commits(&mut journal.entries.commits).await?;
    }
    let acceptance = acceptance(home, &config, arguments.tasks.as_deref()).await?;
    if arguments.check {
        return Signals::catch()?.unless_stopped(acceptance.validate(&tasks)).await.map(|()| 0);
    }

    // Each run is in a copy, so the folder that this was started in has no say.
    let (plan, runner) = runner(arguments.codex.arguments, tempfile::tempdir()?.path()).await?;
    ensure_it_can_be_routed(&plan, &projects, &tasks)?;
    let (planners, further) = planners_among(&plan, &arguments.arm)?;
    let (pinned, pin_to_beat) = pins(&plan, &further, history)?;
    let grader = pairs::judge(&Pair::new("sol", Effort::Medium), &plan.discovery.catalog, &plan.host);
    let paid_for = [&pinned[..], std::slice::from_ref(&grader)].concat();
    plan.ensure_costs_are_known(&paid_for).context("the cost of a comparison could not be known")?;
    let others = [
        ("the models", format!("{paid_for:?} {} {:?}", plan.host, plan.menu.offered)),
        ("Codex's version, sign-in or flags", format!("{:?} {:?}", plan.subject(), runner.codex_flags)),
        ("route-codex's policy", format!("{QUESTION_VERSION} {POLICY_VERSION}")),
        ("--run-timeout", arguments.run_timeout.to_string()),
    ];
    journal.hold_to(&[config.for_comparison(), others].concat())?;

    let run_limit = Duration::from_secs(arguments.run_timeout * 60);
    let comparison = Comparison {
        attempts: Attempts { runner: &runner, acceptance: &acceptance, discovery: &plan.discovery, grader, run_limit },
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

async fn acceptance(home: &Home, config: &Config, task_file: Option<&Path>) -> Result<Acceptance> {
    let mut program = Program::locate().await?;
    program.withheld.extend(Provider::ALL.map(|provider| provider.key_variable().to_owned()));
    program.withheld.extend(config.jev.decider_auth_env.clone());
    program.withheld.extend(PLACING_VARIABLES.map(Into::into));
    let task_file = task_file.filter(|file| file.is_file()).map(Path::to_owned);
    let ours = [home.checkpoints()].into_iter().chain(task_file).filter_map(|path| path.real_path().ok());
    let answers = ours.chain(log::places_of_the_past(&program.home)).collect();
    let Verify { timeout, network, sandbox, .. } = config.verify;
    Ok(Acceptance { program, timeout, network, sandbox, answers })
}

fn ensure_it_can_be_routed(plan: &Plan, projects: &Projects, tasks: &[BenchTask]) -> Result<()> {
    if let Some(why) = plan.obstacle() {
        bail!("the routed arm would not be routed: {why}");
    }
    ensure!(
        plan.discovery.knows_all_hooks,
        "the hooks of your Codex profile cannot be turned off; use one that has none"
    );
    for task in tasks.iter().filter(|_| plan.policy.uses_jev) {
        let Some(original) = task.original() else { continue };
        match privacy::inspect_folder(projects, &original.join(task.folder.clone().unwrap_or_default())) {
            Ok(_) => {}
            Err(Refusal::InDoubt(why)) => bail!("the task {:?} would not be routed. {why}", task.id),
            Err(_) => {
                bail!("the task {:?} would not be routed, since privacy.deny lists {}", task.id, original.display())
            }
        }
    }
    Ok(())
}

/// Parts the arms with a planner from the pins. A planner is held against the user's own model too, so that joins the pins.
fn planners_among(plan: &Plan, arms: &[String]) -> Result<(Vec<Planner>, Vec<String>)> {
    let (mut planners, mut pins) = (Vec::new(), Vec::new());
    for arm in arms {
        let Some((_, named)) = arm.split_once('=').filter(|(kind, _)| kind.trim().eq_ignore_ascii_case("planner"))
        else {
            pins.push(arm.clone());
            continue;
        };
        ensure!(plan.policy.uses_jev, "a planner needs Jev; `route-codex setup` takes a key");
        let planner = Planner::typed(named)?;
        if let Planner::Named(pair) = &planner {
            plan.admission().admit(pair).map_err(|why| anyhow!("{arm} cannot be an arm: {why}"))?;
        }
        if !planners.contains(&planner) {
            planners.push(planner);
        }
        pins.push("host".into());
    }
    Ok((planners, pins))
}

/// The pinned arms, with the baseline first, and the one to beat. Past requests run on that one alone.
fn pins(plan: &Plan, further: &[String], is_history: bool) -> Result<(Vec<Pair>, Option<Pair>)> {
    let admit =
        |arm: &str| plan.admission().admit(&Pair::typed(arm)?).map_err(|why| anyhow!("{arm} cannot be an arm: {why}"));
    let to_beat = admit(PIN_TO_BEAT).inspect_err(|why| console::say(format!("{why}; going on without it"))).ok();
    // Without Jev the routed arm is the pin with our checks, so only the user's own model can show what it saves.
    let baseline = if plan.policy.uses_jev {
        (!is_history || to_beat.is_none()).then(|| plan.menu.baseline.clone())
    } else {
        Some(plan.host.clone())
    };
    let mut pinned: indexmap::IndexSet<Pair> = baseline.into_iter().chain(to_beat.clone()).collect();
    for arm in further {
        pinned.insert(if arm.trim().eq_ignore_ascii_case("host") { plan.host.clone() } else { admit(arm)? });
    }
    Ok((pinned.into_iter().collect(), to_beat))
}
