//! `prove` and `bench`: their arguments, and what each is given.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, Subcommand};
use jiff::Timestamp;
use rust_decimal::Decimal;

use super::cli::{CodexFlags, RunFlags};
use super::config::Config;
use super::jev_access::Access;
use super::plan::Plan;
use super::reports::{Output, start_of};
use crate::bench::compare::{Acceptance, Comparison, tasks};
use crate::bench::replay::Replay;
use crate::bench::{Rig, prove};
use crate::codex::program::{Program, codex_home};
use crate::jev::Adviser;
use crate::jev::question::QUESTION_VERSION;
use crate::jev::route::Provider;
use crate::platform::console;
use crate::platform::home::Home;
use crate::platform::http::{self, Environment};
use crate::routing::POLICY_VERSION;
use crate::routing::pairs::Admission;
use crate::session::project::Projects;
use crate::telemetry::proof::Standing;
use crate::terms::{Pair, Usd};

#[derive(Debug, Args)]
pub struct Paid {
    /// Spend without asking first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Debug, Args)]
pub struct ProveArguments {
    #[command(flatten)]
    paid: Paid,
    #[command(flatten)]
    codex: CodexFlags,
}

#[derive(Debug, Subcommand)]
pub enum Bench {
    /// Estimate what past sessions would have cost on other routes; offline
    Replay(ReplayArguments),
    /// Measure routing against a fixed model, on tasks with hidden checks
    Compare(CompareArguments),
    /// Print six small tasks for `bench compare`
    Starter,
}

#[derive(Debug, Args)]
pub struct ReplayArguments {
    /// Only sessions from a date, or an age such as 30d
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    since: Option<Timestamp>,
    /// Ask Jev what it would have chosen in Codex's own logs
    #[arg(long)]
    ask_jev: bool,
    #[command(flatten)]
    paid: Paid,
}

#[derive(Debug, Args)]
pub struct CompareArguments {
    #[arg(value_name = "TASKS.toml")]
    tasks: PathBuf,
    /// A further arm: a pair, or `host` for your own model; repeatable
    #[arg(long, value_name = "PAIR")]
    arm: Vec<String>,
    /// Runs of each task on each arm
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=100))]
    repeats: u32,
    /// For the order of runs, and the intervals
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Start no further run once this many dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    budget: Option<Usd>,
    /// Minutes after which a run is killed, and counts as failed
    #[arg(long, value_name = "MINUTES", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=1440))]
    run_timeout: u64,
    /// Start again, and forget the runs made so far
    #[arg(long)]
    fresh: bool,
    /// Spend nothing: see that each task fails as it is, and passes with its reference fix
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    paid: Paid,
    #[command(flatten)]
    codex: CodexFlags,
}

pub async fn prove(ProveArguments { paid, codex }: ProveArguments) -> Result<u8> {
    let (plan, rig) = rig(codex.arguments).await?;
    let proof = prove::prove(&rig, plan.subject(), &plan.menu.offered, &plan.host, paid.yes).await?;
    paid.output.show(&proof, &prove::document(&proof))?;
    Ok(u8::from(proof.standing == Standing::Failed))
}

pub async fn bench(home: &Home, command: Bench) -> Result<()> {
    match command {
        Bench::Replay(arguments) => replay(home, arguments).await,
        Bench::Compare(arguments) => compare(home, arguments).await,
        Bench::Starter => console::out(tasks::STARTER),
    }
}

/// What these commands find out is about `exec`, which can have a sign-in of its own.
async fn rig(codex_flags: Vec<OsString>) -> Result<(Plan, Rig)> {
    let plan = Plan::for_flags(
        RunFlags { route: true, ..RunFlags::default() },
        &[&codex_flags[..], &["exec".into()]].concat(),
    )
    .await?;
    if plan.preferences.is_off() {
        bail!("routing is off, so no call would be switched; run `route-codex on`, and unset ROUTE_CODEX_OFF");
    }
    let rig = Rig { home: plan.preferences.home.clone(), codex_flags, prices: plan.preferences.config.prices() };
    Ok((plan, rig))
}

async fn replay(home: &Home, ReplayArguments { since, ask_jev, paid }: ReplayArguments) -> Result<()> {
    let (config, codex_home) = (Config::load(home)?, codex_home()?);
    let mut adviser = None;
    if ask_jev {
        let access =
            Access::find(&config.jev, home)?.context("--ask-jev needs a key for Jev; run `route-codex setup`")?;
        // Nobody is waiting for these answers, so a slow one is no reason to fall back.
        adviser = Some(Adviser {
            deadline: Duration::from_secs(30),
            ..access.adviser(&http::client(&Environment::default())?, &config.jev, &config.jev.model)
        });
    }
    let projects = Projects {
        codex_home: codex_home.clone(),
        launch_folder: PathBuf::new(),
        trusted_by_flag: false,
        private_folders: config.privacy.deny.clone(),
    };
    let (policy, prices) = (&config.policy(None), &config.prices());
    let replay = Replay {
        home,
        codex_home: &codex_home,
        policy,
        prices,
        since,
        adviser: adviser.as_ref(),
        projects: &projects,
        agreed: paid.yes,
    };
    let estimate = replay.run().await?;
    paid.output.show(&estimate, &estimate.document())
}

async fn compare(home: &Home, arguments: CompareArguments) -> Result<()> {
    let (tasks, config) = (tasks::read(&arguments.tasks)?, Config::load(home)?);
    let mut program = Program::locate()?;
    program.withheld.extend(
        Provider::ALL
            .map(|provider| provider.key_variable().to_owned())
            .into_iter()
            .chain(config.jev.decider_auth_env.clone()),
    );
    let acceptance = Acceptance {
        program,
        timeout: config.verify.timeout,
        network: config.verify.network,
        sandbox: config.verify.sandbox,
    };
    if arguments.check {
        return acceptance.validate(&tasks).await;
    }
    let (plan, rig) = rig(arguments.codex.arguments).await?;
    if let Some(why) = plan.obstacle() {
        bail!("the routed arm would not be routed: {why}");
    }
    let mut pinned = vec![plan.menu.baseline.clone()];
    for arm in &arguments.arm {
        let pair = match arm.trim().eq_ignore_ascii_case("host") {
            true => plan.host.clone(),
            false => Admission::at_start(&plan.discovery.catalog, &plan.host)
                .admit(&Pair::typed(arm)?)
                .map_err(|why| anyhow!("{arm} cannot be an arm: {why}"))?,
        };
        pinned.extend((!pinned.contains(&pair)).then_some(pair));
    }
    let subject = plan.subject();
    let comparison = Comparison {
        rig: &rig,
        acceptance: &acceptance,
        tasks: &tasks,
        pinned,
        dearest: plan.menu.offered.iter().max_by_key(|pair| pair.family()).unwrap_or(&plan.host).clone(),
        judge: plan.judge(),
        repeats: arguments.repeats,
        seed: arguments.seed,
        run_limit: Duration::from_secs(arguments.run_timeout * 60),
        budget: arguments.budget,
        circumstances: format!(
            "{subject:?} {} {config:?} {:?} {QUESTION_VERSION} {POLICY_VERSION}",
            plan.host, rig.codex_flags
        ),
        afresh: arguments.fresh,
        agreed: arguments.paid.yes,
    };
    let results = comparison.run().await?;
    arguments.paid.output.show(&results, &results.document())
}

fn dollars(text: &str) -> Result<Usd, &'static str> {
    let amount = text.trim().trim_start_matches('$').parse::<Decimal>().ok().filter(|amount| *amount > Decimal::ZERO);
    amount.map(Usd).ok_or("write an amount above zero, such as 5 or 2.50")
}
