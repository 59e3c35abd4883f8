//! `prove` tests, in a few paid calls, that the user's account can switch models.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::shared::{PaidCommandFlags, plan_trials};
use crate::bench::prove::Prover;
use crate::entry::flags::CodexFlags;
use crate::entry::preferences::Preferences;
use crate::jev::Adviser;
use crate::ledger::proof::ProofStanding;
use crate::platform::environment::Environment;
use crate::platform::http;

/// The arguments of `prove`.
#[derive(Debug, Args)]
pub struct ProveArguments {
    #[command(flatten)]
    pub paid: PaidCommandFlags,
    #[command(flatten)]
    pub codex: CodexFlags,
}

/// Runs `prove`. The exit code is 1 if the proof failed or was stopped.
pub async fn prove(ProveArguments { paid, codex }: ProveArguments) -> Result<u8> {
    paid.output.ensure_writable()?;
    let (plan, runner) = plan_trials(codex.arguments, Path::new(".")).await?;
    let Preferences { access, config, .. } = &plan.preferences;
    let http = http::HttpClients::new(&Environment::default())?;
    // `prove` tests Jev's choices and not its speed, so it waits longer than a call would.
    let adviser = access.as_ref().map(|access| Adviser {
        deadline: config.jev.deadline.max(Duration::from_secs(10)),
        ..access.adviser(&http, &config.jev, &config.jev.model)
    });
    let prover = Prover {
        runner: &runner,
        subject: plan.proof_subject(),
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
