//! Taking in a change of sign-in or config while an app-server runs.

use std::time::Duration;

use anyhow::Result;

use super::wiring::Wiring;
use crate::codex::launch::discovery::Discovery;
use crate::entry::flags::RunFlags;
use crate::entry::plan::{Plan, Preferences};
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
        Self { plan, flags, seen: None }
    }

    pub async fn refresh(&mut self, session: &Session, wiring: &Wiring, sign_in_changed: bool) {
        let now = self.fingerprint().await;
        if now == self.seen && !sign_in_changed {
            return;
        }
        let codex_changed =
            sign_in_changed || now.as_ref().is_none_or(|now| now.codex != self.plan.discovery.fingerprint);
        self.seen = now;
        match self.plan_again(session, codex_changed).await {
            Ok(plan) => {
                session.reconfigure(wiring.rules(&plan), wiring.services(&plan));
                session.recorder.update_run(|run| run.sign_in = plan.discovery.sign_in);
                plan.preferences.fault.iter().for_each(|fault| session.recorder.notice(fault));
                self.plan = plan;
            }
            Err(error) => session.recorder.notice(format!("a change of setup could not be taken in: {error:#}")),
        }
    }

    async fn fingerprint(&self) -> Option<Fingerprint> {
        let program = self.plan.program.clone();
        let invocation = self.plan.invocation.clone();
        let home = self.plan.preferences.home.clone();
        let folder = self.plan.preferences.projects.launch_folder.clone();
        let read = move || Fingerprint {
            codex: Discovery::fingerprint(&program, &invocation, &folder, &home),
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
        let preferences =
            blocking::call(load).await.ok_or_else(|| anyhow::anyhow!("the config could not be read"))??;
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
