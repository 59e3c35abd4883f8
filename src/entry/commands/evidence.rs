//! `prove` and `bench replay`: what each is given.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::evidence_cli::{ProveArguments, ReplayArguments};
use crate::bench::Runner;
use crate::bench::prove::Prover;
use crate::bench::replay::{AskJev, Replay, Terms, usual_pins};
use crate::codex::launch::arguments::Invocation;
use crate::codex::launch::sealed;
use crate::entry::config::Config;
use crate::entry::flags::RunFlags;
use crate::entry::jev_access::JevAccess;
use crate::entry::plan::{Plan, Preferences};
use crate::jev::Adviser;
use crate::ledger::proof::ProofStanding;
use crate::platform::environment::Environment;
use crate::platform::home::Home;
use crate::platform::http;

pub async fn prove(ProveArguments { paid, codex }: ProveArguments) -> Result<u8> {
    paid.output.ensure_writable()?;
    let (plan, runner) = runner(codex.arguments, Path::new(".")).await?;
    let Preferences { access, config, .. } = &plan.preferences;
    let http = http::Pool::new(&Environment::default())?;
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
    Ok(u8::from(results.proof.standing == ProofStanding::Failed || results.stopped.is_some()))
}

/// What these commands find out is about `exec`, which can have a sign-in of its own.
pub(super) async fn runner(codex_flags: Vec<OsString>, folder: &Path) -> Result<(Plan, Runner)> {
    let mut arguments = [&codex_flags[..], &["exec".into()]].concat();
    sealed::ensure_harmless(
        &Invocation::read(&arguments).ok().context("after --, give only flags that route-codex knows")?,
    )?;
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

pub async fn replay(home: &Home, ReplayArguments { since, ask_jev, paid }: ReplayArguments) -> Result<u8> {
    paid.output.ensure_writable()?;
    let config = Config::load(home)?;
    let mut adviser = None;
    if ask_jev {
        let access =
            JevAccess::find(&config.jev, home)?.context("--ask-jev needs Jev; `route-codex setup` takes a key")?;
        // Nobody is waiting for these answers, so a slow one is no reason to fall back.
        adviser = Some(Adviser {
            deadline: Duration::from_secs(30),
            ..access.adviser(&http::Pool::new(&Environment::default())?, &config.jev, &config.jev.model)
        });
    }
    let projects = Config::projects_anywhere(home)?;
    let policy = config.policy(None);
    let replay = Replay {
        home,
        codex_home: &projects.codex_home,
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
    paid.output.show(&estimate, &estimate.document())?;
    Ok(u8::from(estimate.stopped.is_some()))
}
