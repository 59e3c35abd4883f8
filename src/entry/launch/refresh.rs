//! Takes in a change of config, key or sign-in while the TUI or an app-server runs.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::wiring::Wiring;
use crate::codex::launch::arguments::Interface;
use crate::codex::launch::discovery::Discovery;
use crate::entry::config::VerifySettings;
use crate::entry::flags::RunFlags;
use crate::entry::plan::Plan;
use crate::entry::preferences::Preferences;
use crate::platform::stamp::Stamp;
use crate::platform::{blocking, files};
use crate::session::Session;

/// How long Codex may take to describe its new setup. The turn that is about to start waits meanwhile.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(10);

/// Keeps a long run's session in step with the files that its [`Plan`] was made from.
pub struct Refresher {
    /// The plan that is in force.
    plan: Plan,
    /// The flags as they were given. The plan's own copy will not do, because broken settings set its `off`.
    flags: RunFlags,
    /// The state of the files at the last refresh.
    seen: Option<Fingerprint>,
    /// The `[verify]` table at the launch. No later config may confine checks less.
    verify_at_launch: VerifySettings,
}

/// The state of the inputs whose change calls for a new plan. Projects' files and the off switch are not among them,
/// since the session reads those for each task or call.
#[derive(PartialEq)]
struct Fingerprint {
    /// A hash of Codex's own setup.
    codex: u64,
    /// The content of our config and of our key file, each `None` if it is missing or unreadable.
    ours: [Option<Vec<u8>>; 2],
    /// The stamp of the results of `prove`.
    proofs: Option<Stamp>,
}

impl Refresher {
    /// Starts from the launch's plan. The first refresh always plans again, since a file may have changed while that
    /// plan was being made.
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

    /// Plans again if anything has changed, and hands the session its new rules and services. If planning fails, the
    /// earlier plan stays in force and the user gets a notice.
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
                if let Some(fault) = &plan.preferences.fault {
                    session.recorder.notice(fault.notice());
                }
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

    /// Makes a new plan, and asks Codex about its setup again if `codex_changed`. Our own settings, and so any new
    /// privacy rule, take effect even if Codex's setup cannot be learnt.
    async fn plan_again(&self, session: &Session, codex_changed: bool) -> Result<Plan> {
        let Plan { program, invocation, discovery: known, .. } = &self.plan;
        let load = {
            let (flags, program, invocation) = (self.flags.clone(), program.clone(), invocation.clone());
            move || Preferences::load(flags, &program, &invocation)
        };
        let mut preferences = blocking::call(load).await.context("the config could not be read")??;
        // Settings that break during a run do not replace ones that worked.
        if let Some(fault) = &preferences.fault
            && self.plan.preferences.fault.is_none()
        {
            bail!("{}", fault.cause);
        }
        if preferences.config.confine_as(&self.verify_at_launch) {
            session.recorder.notice("a looser sandbox for checks takes a restart");
        }
        let mut discovery = known.clone();
        if codex_changed {
            let asked = Discovery::of(program, invocation, &preferences.projects.launch_folder, &preferences.home);
            match tokio::time::timeout(DISCOVERY_TIMEOUT, asked).await {
                Ok(Ok(found)) if found.upstream.provider == known.upstream.provider => discovery = found,
                Ok(Ok(_)) => session.recorder.notice("Codex has another provider now, which is routed after a restart"),
                Ok(Err(error)) => session.recorder.notice(format!("Codex's new setup is not known: {error:#}")),
                Err(_) => session.recorder.notice("Codex's new setup is not known: it did not answer in time"),
            }
        }
        Ok(Plan::new(preferences, program.clone(), invocation.clone(), discovery))
    }
}

/// An error's first line, which is the cause without the advice that goes with it at a launch.
fn first_line(error: &anyhow::Error) -> String {
    format!("{error:#}").lines().next().unwrap_or_default().to_owned()
}
