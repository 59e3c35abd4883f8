//! Taking in a change of sign-in or config while the TUI or an app-server runs.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, bail};

use super::wiring::Wiring;
use crate::codex::launch::arguments::Interface;
use crate::codex::launch::discovery::Discovery;
use crate::entry::config::Verify;
use crate::entry::flags::RunFlags;
use crate::entry::plan::{OFF_UNTIL_REPAIRED, Plan, Preferences};
use crate::platform::blocking;
use crate::platform::files;
use crate::platform::stamp::Stamp;
use crate::session::Session;

/// The client's request waits meanwhile.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Refresher {
    plan: Plan,
    /// As they were given. A broken config turns the plan's own off.
    flags: RunFlags,
    seen: Option<Fingerprint>,
    verify_at_launch: Verify,
}

#[derive(PartialEq)]
struct Fingerprint {
    codex: u64,
    ours: [Option<Vec<u8>>; 2],
    proofs: Option<Stamp>,
}

impl Refresher {
    /// The first refresh looks at everything, since a file may have changed while the plan was being made.
    pub fn new(plan: Plan, flags: RunFlags) -> Self {
        Self { verify_at_launch: plan.preferences.config.verify.clone(), plan, flags, seen: None }
    }

    /// Refreshes before each of the TUI's turns, for as long as it is polled.
    pub async fn before_each_turn(mut self, session: &Session, wiring: &Wiring) -> Infallible {
        let mut turns = session.hold_new_turns();
        while let Some(held) = turns.recv().await {
            self.refresh(session, wiring, false).await;
            drop(held);
        }
        std::future::pending().await
    }

    pub async fn refresh(&mut self, session: &Session, wiring: &Wiring, sign_in_changed: bool) {
        let now = self.fingerprint().await;
        if now == self.seen && !sign_in_changed {
            return;
        }
        let codex_changed =
            sign_in_changed || now.as_ref().is_some_and(|now| now.codex != self.plan.discovery.fingerprint);
        self.seen = now;
        match self.plan_again(session, codex_changed).await {
            Ok(plan) => {
                session.reconfigure(wiring.rules(&plan), wiring.services(&plan));
                session.recorder.update_run(|run| run.sign_in = plan.discovery.sign_in);
                plan.preferences.fault.iter().for_each(|fault| session.recorder.notice(fault));
                self.plan = plan;
            }
            Err(error) => {
                session.recorder.notice(format!("the earlier settings stay in force: {}", first_line(&error)))
            }
        }
    }

    async fn fingerprint(&self) -> Option<Fingerprint> {
        let program = self.plan.program.clone();
        let invocation = self.plan.invocation.clone();
        let home = self.plan.preferences.home.clone();
        let folder = self.plan.preferences.projects.launch_folder.clone();
        let at_start = self.plan.discovery.fingerprint;
        let read = move || Fingerprint {
            // The TUI goes on with the setup that Codex had at its start.
            codex: match invocation.interface {
                Interface::AppServer => Discovery::fingerprint(&program, &invocation, &folder, &home),
                _ => at_start,
            },
            ours: [home.config_file(), home.key_file()].map(|file| files::read(file).ok()),
            proofs: Stamp::of(&home.proofs()),
        };
        blocking::call(read).await
    }

    /// Our own settings, and so any new privacy rule, hold even if Codex's cannot be learnt.
    async fn plan_again(&self, session: &Session, codex_changed: bool) -> Result<Plan> {
        let Plan { program, invocation, discovery: known, .. } = &self.plan;
        let load = {
            let (flags, program, invocation) = (self.flags.clone(), program.clone(), invocation.clone());
            move || Preferences::load(flags, &program, &invocation)
        };
        let mut preferences =
            blocking::call(load).await.ok_or_else(|| anyhow::anyhow!("the config could not be read"))??;
        if let (Some(fault), None) = (&preferences.fault, &self.plan.preferences.fault) {
            bail!("{}", fault.trim_start_matches(OFF_UNTIL_REPAIRED));
        }
        if preferences.config.confine_as(&self.verify_at_launch) {
            session.recorder.notice("a looser sandbox for checks takes a restart");
        }
        let mut discovery = known.clone();
        if codex_changed {
            let asked = Discovery::of(program, invocation, &preferences.projects.launch_folder, &preferences.home);
            match tokio::time::timeout(PATIENCE, asked).await {
                Ok(Ok(found)) if found.upstream.provider == known.upstream.provider => discovery = found,
                Ok(Ok(_)) => session.recorder.notice("Codex has another provider now, which is routed after a restart"),
                Ok(Err(error)) => session.recorder.notice(format!("Codex's new setup is not known: {error:#}")),
                Err(_) => session.recorder.notice("Codex's new setup is not known: it did not answer in time"),
            }
        }
        Ok(Plan::new(preferences, program.clone(), invocation.clone(), discovery))
    }
}

/// The cause, without the advice that goes with it at a launch.
fn first_line(error: &anyhow::Error) -> String {
    format!("{error:#}").lines().next().unwrap_or_default().to_owned()
}
