//! Sets up one run before Codex starts: the proxy, the session, the channel for the hook and the footer, and Codex's
//! command.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use tokio::process::Command;
use tokio::task::JoinHandle;

use super::wiring::{Wiring, program_without_jev_key};
use crate::codex::hooks;
use crate::codex::launch::arguments::Interface;
use crate::codex::launch::machine::Machine;
use crate::codex::launch::overrides::Override;
use crate::conversation::{Caller, Conversations, VerificationRules, advice};
use crate::entry::plan::Plan;
use crate::entry::preferences::Preferences;
use crate::jev::question::QUESTION_VERSION;
use crate::ledger::recorder::Recorder;
use crate::ledger::records::{QuestionAuthor, RunRecord};
use crate::platform::files::RealPath;
use crate::platform::trace::OrLog;
use crate::proxy::Proxy;
use crate::proxy::channel::Channel;
use crate::routing::POLICY_VERSION;
use crate::routing::mandate::MandateEvidence;
use crate::session::switches::{PinnableModels, RUN_VARIABLE};
use crate::session::{Session, ThreadLogs, Trial};
use crate::terms::RunId;
use crate::terms::prices::PRICE_DATE;

/// A run that is ready for Codex to start: the proxy is serving, and the session is recording.
pub struct Launch {
    /// The command that starts Codex, with the overrides that send its calls to the proxy.
    pub command: Command,
    pub session: Arc<Session>,
    /// The rules for verification at the launch, which decide whether the run exits with 3.
    pub verification: VerificationRules,
    pub wiring: Wiring,
    /// The task that serves the Stop hook and the footer, if the run has either.
    channel_server: Option<JoinHandle<()>>,
}

impl Launch {
    /// Sets up the run that the plan describes. Every step that can fail comes before anything is recorded or served,
    /// so that the caller can still run Codex directly.
    pub async fn prepare(plan: &Plan) -> Result<Self> {
        let Plan { preferences, invocation, discovery, .. } = plan;
        let Preferences { home, flags, .. } = preferences;
        let is_tui = invocation.interface == Interface::Tui;
        let (program, mut overrides) = program_without_jev_key(plan);
        let mut command = program.command_for_loopback()?;
        let proxy = Proxy::bind(&discovery.upstream).await?;
        let (machine, http) = Machine::learn(&program, home).await?;
        let wiring = Wiring::new(plan, &proxy, http);
        overrides.push(discovery.upstream.redirect(&proxy.urls()(Caller::Codex)));
        overrides.extend(wiring.catalog.clone());
        if flags.max_usd.is_some() {
            // A resumed session would go back to its own provider, whose calls do not come through us and so escape
            // the cap. Naming the provider makes Codex refuse to resume such a session.
            overrides.push(Override::new("model_provider", discovery.upstream.provider.as_str()));
        }

        let rules = wiring.rules(plan);
        let verification = rules.verification.clone();
        let channel = open_channel(plan, &verification, &machine, &mut overrides).await?;
        if is_tui && let Some(scratch) = &wiring.scratch {
            let models = PinnableModels { host: plan.host.clone(), catalog: discovery.catalog.clone() };
            models.publish(scratch.path()).or_log("cannot leave the models for `pin`");
        }

        let recorder = start_recorder(plan, &wiring.run_id);
        let conversations =
            Conversations::new(rules, MandateEvidence::new(plan.host.clone(), plan.names_a_model(), is_tui));
        let session = Session::start(conversations, wiring.services(plan), ThreadLogs::new(program.home), recorder);
        session.signed_in_as(discovery.account.clone());
        match plan.foreseeable_request() {
            Some(request) => session.foresee(request, &plan.host),
            None if plan.obstacles().let_jev_be_asked() => session.warm_up(),
            None => {}
        }
        let channel_server = channel.map(|channel| channel.serve(session.clone()));
        proxy.serve(session.clone(), wiring.http.clone());

        // The TUI does not use its daemon once it is given an override, and warns of that unless it has this flag.
        let no_daemon = (is_tui && discovery.has_daemon && !invocation.has("--no-daemon")).then_some("--no-daemon");
        command
            .args(invocation.with(no_daemon.as_slice(), &overrides))
            .env(RUN_VARIABLE, wiring.run_id.as_str())
            .env_remove(Trial::VARIABLE);
        Ok(Self { command, session, verification, wiring, channel_server })
    }

    /// Cancels any verification that is under way, and waits for the session to settle. To be called once Codex has
    /// exited.
    pub async fn wind_down(&mut self) {
        if let Some(channel_server) = self.channel_server.take() {
            channel_server.abort();
            if let Err(error) = channel_server.await
                && error.is_panic()
            {
                // The error's text is left out, because a panic's message could quote a prompt.
                tracing::warn!("the hook's channel had panicked");
            }
        }
        self.session.settle().await;
    }
}

/// Binds the channel if the run needs the Stop hook or the footer, and adds the overrides that point Codex at it.
async fn open_channel(
    plan: &Plan,
    verification: &VerificationRules,
    machine: &Machine,
    overrides: &mut Vec<Override>,
) -> Result<Option<Channel>> {
    let Preferences { flags, fault, .. } = &plan.preferences;
    let is_tui = plan.invocation.interface == Interface::Tui;
    let greets = is_tui && !flags.off;
    let logs_tui_turns = is_tui && flags.turn_log.is_some();
    // Broken settings may be repaired while the run goes on, and the hook cannot be added then.
    let may_be_repaired = fault.is_some();
    let needs_hook = verification.is_enabled(flags.off) || greets || logs_tui_turns || may_be_repaired;
    if !needs_hook && !plan.shows_footer() {
        return Ok(None);
    }
    let channel = Channel::bind().await?;
    if needs_hook {
        let handler = channel.hook_handler(machine.hook_must_avoid_shell)?;
        let greeting = greets.then(|| format!("route-codex: {}", plan.announcement()));
        overrides.extend(hooks::inject(&handler, greeting.as_deref(), &plan.discovery.command_line_hooks)?);
    }
    if plan.shows_footer() {
        overrides.extend(channel.footer_overrides().or_log("cannot set up the footer").unwrap_or_default());
    }
    Ok(Some(channel))
}

/// Starts recording the run, with a notice for each thing that is already known to be wrong.
fn start_recorder(plan: &Plan, run_id: &RunId) -> Recorder {
    let Preferences { home, flags, fault, .. } = &plan.preferences;
    let keeps_whole_run = flags.report_json.is_some() && plan.invocation.interface != Interface::AppServer;
    let recorder =
        Recorder::start(run_record(plan, run_id), home.store_file(), keeps_whole_run, flags.turn_log.clone());
    if let Some(fault) = fault {
        recorder.notice(fault.notice());
    }
    if !flags.off
        && let Some(obstacle) = plan.obstacles().blocking_verification()
    {
        recorder.notice(obstacle);
    }
    recorder
}

/// The run's record as it is at the start. A trial in a temporary folder is listed under the project that it is for.
fn run_record(plan: &Plan, run_id: &RunId) -> RunRecord {
    let Preferences { config, access, projects, trial, .. } = &plan.preferences;
    // An app-server's launch folder is the root of the file system, so it is listed under the current folder.
    let folder =
        if plan.invocation.interface == Interface::AppServer { Path::new(".") } else { &projects.launch_folder };
    let real_name =
        |folder: &Path| folder.real_path().unwrap_or_else(|_| projects.launch_folder.clone()).display().to_string();
    let on_behalf_of = trial.as_ref().and_then(|trial| trial.project.as_ref()).map(Path::new);
    RunRecord {
        id: run_id.clone(),
        started_at: jiff::Timestamp::now(),
        ended_at: None,
        exit_code: None,
        project: real_name(on_behalf_of.unwrap_or(folder)),
        temporary_folder: on_behalf_of.map(|_| real_name(folder)),
        trial: trial.is_some(),
        comparison: trial.as_ref().and_then(|trial| trial.comparison.clone()),
        codex_version: plan.discovery.version.clone(),
        sign_in: plan.discovery.sign_in,
        jev_version: access.as_ref().and_then(|access| access.reach.pinned_version(&config.jev.model)),
        question_version: access
            .as_ref()
            .map_or(QuestionAuthor::Ours(QUESTION_VERSION), |access| advice::question_author(access.reach)),
        policy_version: POLICY_VERSION,
        price_date: PRICE_DATE,
        proof: plan.standing,
        has_switched: plan.has_switched(),
        notices: Vec::new(),
    }
}
