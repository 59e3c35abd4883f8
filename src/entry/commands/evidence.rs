//! `prove` and `bench`: what each is given.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::evidence_cli::{Bench, CompareArguments, ProveArguments, ReplayArguments, TasksArguments};
use crate::bench::Runner;
use crate::bench::compare::acceptance::Acceptance;
use crate::bench::compare::{Comparison, PIN_TO_BEAT, tasks};
use crate::bench::draft::Draft;
use crate::bench::prove::Prover;
use crate::bench::replay::{AskJev, Replay, Terms, usual_pins};
use crate::codex::launch::program::{Program, codex_home};
use crate::entry::config::{Config, Verify};
use crate::entry::flags::RunFlags;
use crate::entry::jev_access::JevAccess;
use crate::entry::plan::{Plan, Preferences};
use crate::jev::Adviser;
use crate::jev::question::QUESTION_VERSION;
use crate::jev::route::Provider;
use crate::ledger::proof::Standing;
use crate::platform::console;
use crate::platform::home::Home;
use crate::platform::http::{self, Environment};
use crate::project::Projects;
use crate::routing::POLICY_VERSION;
use crate::routing::pairs::Admission;
use crate::snapshot::git::PLACING_VARIABLES;
use crate::terms::Pair;

pub async fn prove(ProveArguments { paid, codex }: ProveArguments) -> Result<u8> {
    let (plan, runner) = runner(codex.arguments).await?;
    let Preferences { access, config, .. } = &plan.preferences;
    let http = http::client(&Environment::default())?;
    // The check is of Jev's choices and not of its speed, so it waits longer than a call would.
    let adviser = access.as_ref().map(|access| Adviser {
        deadline: config.jev.deadline.max(Duration::from_secs(10)),
        ..access.adviser(&http, &config.jev, &config.jev.model)
    });
    let prover = Prover {
        runner: &runner,
        subject: plan.subject(),
        host: &plan.host,
        policy: &plan.policy,
        menu: &plan.menu,
        adviser: adviser.as_ref(),
        agreed: paid.yes,
    };
    let results = prover.run().await?;
    paid.output.show(&results, &results.document())?;
    Ok(u8::from(results.proof.standing == Standing::Failed))
}

pub async fn bench(home: &Home, command: Bench) -> Result<()> {
    match command {
        Bench::Replay(arguments) => replay(home, arguments).await,
        Bench::Compare(arguments) => compare(home, arguments).await,
        Bench::Tasks(arguments) => print_tasks(home, arguments).await,
        Bench::Starter => console::out(tasks::STARTER),
    }
}

/// What these commands find out is about `exec`, which can have a sign-in of its own.
async fn runner(codex_flags: Vec<OsString>) -> Result<(Plan, Runner)> {
    let arguments = [&codex_flags[..], &["exec".into()]].concat();
    let plan = Plan::for_flags(RunFlags { route: true, ..RunFlags::default() }, &arguments).await?;
    if plan.preferences.is_off() {
        bail!("routing is off, so no call would be switched; run `route-codex on`, and unset ROUTE_CODEX_OFF");
    }
    let runner = Runner { home: plan.preferences.home.clone(), codex_flags, prices: plan.preferences.config.prices() };
    Ok((plan, runner))
}

async fn replay(home: &Home, ReplayArguments { since, ask_jev, paid }: ReplayArguments) -> Result<()> {
    let config = Config::load(home)?;
    let codex_home = codex_home()?;
    let mut adviser = None;
    if ask_jev {
        let access =
            JevAccess::find(&config.jev, home)?.context("--ask-jev needs Jev; `route-codex setup` takes a key")?;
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
        private_threads: home.private_threads(),
        serves_an_editor: false,
    };
    let policy = config.policy(None);
    let replay = Replay {
        home,
        codex_home: &codex_home,
        terms: Terms {
            policy: &policy,
            pins: &usual_pins(&policy),
            judge: config.verify.judge.as_ref(),
            prices: &config.prices(),
            since,
        },
        ask_jev: adviser.as_ref().map(|adviser| AskJev { adviser, projects: &projects, agreed: paid.yes }),
    };
    let estimate = replay.run(|_| {}).await?;
    paid.output.show(&estimate, &estimate.document())
}

async fn print_tasks(home: &Home, TasksArguments { from_git, setup, limit }: TasksArguments) -> Result<()> {
    let Some(folder) = from_git else { return console::out(tasks::STARTER) };
    let acceptance = acceptance(&Config::load(home)?).await?;
    console::out(Draft { acceptance: &acceptance, folder: &folder, setup, limit: limit.get() }.run().await?)
}

async fn acceptance(config: &Config) -> Result<Acceptance> {
    let mut program = Program::locate().await?;
    program.withheld.extend(Provider::ALL.map(|provider| provider.key_variable().to_owned()));
    program.withheld.extend(config.jev.decider_auth_env.clone());
    program.withheld.extend(PLACING_VARIABLES.map(Into::into));
    let Verify { timeout, network, sandbox, .. } = config.verify;
    Ok(Acceptance { program, timeout, network, sandbox })
}

async fn compare(home: &Home, arguments: CompareArguments) -> Result<()> {
    let tasks = tasks::read(&arguments.tasks)?;
    let config = Config::load(home)?;
    let acceptance = acceptance(&config).await?;
    if arguments.check {
        return acceptance.validate(&tasks).await;
    }
    let (plan, runner) = runner(arguments.codex.arguments).await?;
    if let Some(why) = plan.obstacle() {
        bail!("the routed arm would not be routed: {why}");
    }
    let admission = Admission::at_start(&plan.discovery.catalog, &plan.host);
    let admit = |arm: &str| admission.admit(&Pair::typed(arm)?).map_err(|why| anyhow!("{arm} cannot be an arm: {why}"));
    let pin_to_beat = admit(PIN_TO_BEAT).inspect_err(|why| console::say(format!("{why}; going on without it"))).ok();
    let mut pinned = vec![plan.menu.baseline.clone()];
    pinned.extend(pin_to_beat.clone().filter(|pin| *pin != plan.menu.baseline));
    for arm in &arguments.arm {
        let pair = if arm.trim().eq_ignore_ascii_case("host") { plan.host.clone() } else { admit(arm)? };
        if !pinned.contains(&pair) {
            pinned.push(pair);
        }
    }
    let subject = plan.subject();
    let comparison = Comparison {
        runner: &runner,
        acceptance: &acceptance,
        tasks: &tasks,
        pinned,
        pin_to_beat,
        dearest: plan.menu.offered.iter().max_by_key(|pair| pair.family()).unwrap_or(&plan.host).clone(),
        judge: plan.judge(),
        repeats: arguments.repeats,
        seed: arguments.seed,
        run_limit: Duration::from_secs(arguments.run_timeout * 60),
        budget: arguments.budget,
        circumstances: format!(
            "{subject:?} {} {config:?} {:?} {QUESTION_VERSION} {POLICY_VERSION}",
            plan.host, runner.codex_flags
        ),
        fresh: arguments.fresh,
        agreed: arguments.paid.yes,
    };
    let results = comparison.run().await?;
    arguments.paid.output.show(&results, &results.document())
}
