//! Wiring up one run: the session, the proxy, verification, and the command that starts Codex.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use tokio::process::Command;
use tokio::task::JoinHandle;

use super::wiring::{Wiring, keeping_the_key_from_the_agent};
use crate::codex::hooks;
use crate::codex::launch::arguments::Interface;
use crate::codex::launch::machine::Machine;
use crate::codex::launch::overrides::Override;
use crate::conversation::{Caller, Conversations, Verification, advice};
use crate::entry::plan::{Plan, Preferences};
use crate::jev::question::QUESTION_VERSION;
use crate::ledger::recorder::Recorder;
use crate::ledger::records::{QuestionAsked, RunRecord};
use crate::platform::files::RealPath;
use crate::proxy::Proxy;
use crate::proxy::channel::Channel;
use crate::routing::POLICY_VERSION;
use crate::routing::mandate::Mandates;
use crate::session::switches::{Models, RUN_VARIABLE};
use crate::session::{CommandLogs, Session, Trial};
use crate::terms::prices::PRICE_DATE;

pub struct Launch {
    pub command: Command,
    pub session: Arc<Session>,
    pub verification: Verification,
    pub wiring: Wiring,
    verifying: Option<JoinHandle<()>>,
}

impl Launch {
    /// All that can fail comes before anything is recorded or served.
    pub async fn prepare(plan: &Plan) -> Result<Self> {
        let Plan { preferences, invocation, discovery, .. } = plan;
        let Preferences { home, flags, fault, .. } = preferences;
        let is_tui = invocation.interface == Interface::Tui;
        let (program, mut overrides) = keeping_the_key_from_the_agent(plan);
        let mut command = program.command_for_loopback()?;
        let proxy = Proxy::bind(&discovery.upstream).await?;
        let (machine, pool) = Machine::learn(&program, home).await?;
        let wiring = Wiring::new(plan, &proxy, pool);
        overrides.push(discovery.upstream.redirect(&proxy.urls()(Caller::Codex)));
        overrides.extend(wiring.catalog.clone());
        if flags.max_usd.is_some() {
            // A resumed session would go back to its own provider, whose calls do not come through us.
            // With this, Codex refuses to resume it.
            overrides.push(Override::new("model_provider", discovery.upstream.provider.as_str()));
        }

        let rules = wiring.rules(plan);
        let verification = rules.verification.clone();
        // A config that is at fault may be repaired while an app-server runs.
        let needs_hook = verification.is_enabled(flags.off) || (is_tui && !flags.off) || fault.is_some();
        let needs_hook = needs_hook || (is_tui && flags.turn_log.is_some());
        let channel = if needs_hook || plan.shows_footer() { Some(Channel::bind().await?) } else { None };
        if needs_hook && let Some(channel) = &channel {
            let handler = channel.hook_handler(machine.hook_must_avoid_shell)?;
            let greeting = (is_tui && !flags.off).then(|| format!("route-codex: {}", plan.announcement()));
            overrides.extend(hooks::inject(&handler, greeting.as_deref(), &discovery.command_line_hooks)?);
        }
        if plan.shows_footer()
            && let Some(channel) = &channel
        {
            overrides.extend(channel.footer_overrides().unwrap_or_default());
        }
        if is_tui && let Some(scratch) = &wiring.scratch {
            let _ = Models { host: plan.host.clone(), catalog: discovery.catalog.clone() }.publish(scratch.path());
        }

        let record = run_record(plan, &wiring.run_id);
        let keeps_all = flags.report_json.is_some() && invocation.interface != Interface::AppServer;
        let recorder = Recorder::start(record, home.store_file(), keeps_all, flags.turn_log.clone());
        if let Some(fault) = fault {
            recorder.notice(fault);
        }
        if let Some(obstacle) = plan.obstacles().to_checking().filter(|_| !flags.off) {
            recorder.notice(obstacle);
        }
        let conversations = Conversations::new(rules, Mandates::new(plan.host.clone(), plan.names_a_model(), is_tui));
        let session = Session::start(conversations, wiring.services(plan), CommandLogs::new(program.home), recorder);
        session.signed_in_as(discovery.account.clone());
        match plan.foreseeable_request() {
            Some(request) => session.foresee(request, &plan.host),
            None if plan.obstacles().let_jev_be_asked() => session.warm_up(),
            None => {}
        }
        let verifying = channel.map(|channel| channel.serve(session.clone()));
        proxy.serve(session.clone(), wiring.client.clone());

        // With an override the TUI runs without its daemon anyway, and would warn of that.
        let no_daemon = (is_tui && discovery.has_daemon && !invocation.has("--no-daemon")).then_some("--no-daemon");
        command
            .args(invocation.with(no_daemon.as_slice(), &overrides))
            .env(RUN_VARIABLE, &wiring.run_id)
            .env_remove(Trial::VARIABLE);
        Ok(Self { command, session, verification, wiring, verifying })
    }

    pub async fn wind_down(&mut self) {
        if let Some(verifying) = self.verifying.take() {
            verifying.abort();
            let _ = verifying.await;
        }
        self.session.settle().await;
    }
}

fn run_record(plan: &Plan, run_id: &str) -> RunRecord {
    let Preferences { config, access, projects, trial, .. } = &plan.preferences;
    let folder =
        if plan.invocation.interface == Interface::AppServer { Path::new(".") } else { &projects.launch_folder };
    let name =
        |folder: &Path| folder.real_path().unwrap_or_else(|_| projects.launch_folder.clone()).display().to_string();
    let on_behalf_of = trial.as_ref().and_then(|trial| trial.project.as_ref()).map(Path::new);
    RunRecord {
        id: run_id.to_owned(),
        started_at: jiff::Timestamp::now(),
        ended_at: None,
        exit_code: None,
        project: name(on_behalf_of.unwrap_or(folder)),
        temporary_folder: on_behalf_of.map(|_| name(folder)),
        trial: trial.is_some(),
        comparison: trial.as_ref().and_then(|trial| trial.comparison.clone()),
        codex_version: plan.discovery.version.clone(),
        sign_in: plan.discovery.sign_in,
        jev_version: access.as_ref().and_then(|access| access.reach.pin(&config.jev.model)),
        question_version: access
            .as_ref()
            .map_or(QuestionAsked::Ours(QUESTION_VERSION), |access| advice::question_asked(access.reach)),
        policy_version: POLICY_VERSION,
        price_date: PRICE_DATE,
        proof: plan.standing,
        has_switched: plan.has_switched(),
        notices: Vec::new(),
    }
}
