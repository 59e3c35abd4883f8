//! Wiring up one run: the session, the proxy, verification, and the command that starts Codex.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::process::Command;
use tokio::task::JoinHandle;

use super::plan::{Plan, Preferences};
use crate::codex::arguments::Interface;
use crate::codex::hooks;
use crate::codex::overrides::Override;
use crate::codex::program::Program;
use crate::conversation::{Caller, Conversations, JevVersions, Rules, Verification};
use crate::jev::question::QUESTION_VERSION;
use crate::platform::home::Scratch;
use crate::platform::{http, token};
use crate::proxy::Proxy;
use crate::routing::POLICY_VERSION;
use crate::routing::mandate::Mandates;
use crate::session::switches::{Models, RUN_VARIABLE, SwitchFiles};
use crate::session::{CommandLogs, Services, Session, Trial};
use crate::telemetry::prices::PRICE_DATE;
use crate::telemetry::recorder::Recorder;
use crate::telemetry::records::RunRecord;
use crate::terms::{Check, CheckOrigin};
use crate::verification::channel::Channel;
use crate::verification::{Baselines, Examiner, Judge, Places};

pub struct Launch {
    pub command: Command,
    pub session: Arc<Session>,
    pub verification: Verification,
    pub is_trial: bool,
    verifying: Option<JoinHandle<()>>,
    _scratch: Option<Scratch>,
}

impl Launch {
    /// All that can fail comes before anything is recorded or served.
    pub async fn prepare(plan: &Plan) -> Result<Self> {
        let Plan { preferences, invocation, discovery, .. } = plan;
        let Preferences { home, flags, .. } = preferences;
        let run_id = token::short_id();
        let is_tui = invocation.interface == Interface::Tui;
        let trial: Option<Trial> = std::env::var(Trial::VARIABLE)
            .ok()
            .map(|json| serde_json::from_str(&json))
            .transpose()
            .context(Trial::VARIABLE)?;
        let (program, mut overrides) = keeping_the_key_from_the_agent(plan);
        let mut command = program.command_for_loopback()?;
        let client = http::client(&program.environment)?;
        let proxy = Proxy::bind(&discovery.upstream).await?;
        overrides.push(discovery.upstream.redirect(&proxy.urls()(Caller::Codex)));

        let rules = rules(plan, &run_id, trial.as_ref());
        let verification = rules.verification.clone();
        let needs_hook = verification.is_enabled(flags.off) || (is_tui && !flags.off);
        let channel = if needs_hook { Some(Channel::bind(program.shell_is_noisy().await).await?) } else { None };
        if let Some(channel) = &channel {
            let greeting = (is_tui && !flags.off).then(|| format!("route-codex: {}", plan.announcement()));
            overrides.extend(hooks::inject(&channel.handler()?, greeting.as_deref(), &discovery.command_line_hooks)?);
        }
        let scratch = Scratch::create(home, &run_id);
        if let (true, Ok(scratch)) = (is_tui, &scratch) {
            let _ = Models { host: plan.host.clone(), catalog: discovery.catalog.clone() }.publish(scratch.path());
        }
        // Without room for the file, Codex still runs, on the catalog that it ships.
        let catalog = scratch.as_ref().ok().and_then(|scratch| discovery.keep_catalog(scratch.path()).ok()?);
        overrides.extend(catalog.clone());

        let is_trial = trial.is_some();
        let mut examiner = examiner(plan, program, &run_id, &scratch, &proxy);
        examiner.judge.invocation.overrides.extend(catalog);
        let services = services(plan, &run_id, &client, examiner, trial.is_some_and(|trial| trial.interrupt));
        let recorder =
            Recorder::start(run_record(plan, &run_id, is_trial), home.store_file(), flags.report_json.is_some());
        let mandates = Mandates::new(plan.host.clone(), plan.names_a_model(), is_tui);
        let session = Session::start(Conversations::new(rules, mandates), services, recorder);
        match plan.foreseeable_request() {
            Some(request) => session.foresee(request, &plan.host),
            None if plan.obstacles().let_jev_be_asked() => session.warm_up(),
            None => {}
        }
        let verifying = channel.map(|channel| channel.serve(session.clone()));
        proxy.serve(session.clone(), discovery.upstream.clone(), client);

        // With an override the TUI runs without its daemon anyway, and would warn of that.
        let no_daemon = (is_tui && discovery.has_daemon && !invocation.has("--no-daemon")).then_some("--no-daemon");
        command
            .args(invocation.with(no_daemon.as_slice(), &overrides))
            .env(RUN_VARIABLE, &run_id)
            .env_remove(Trial::VARIABLE);
        Ok(Self { command, session, verification, is_trial, verifying, _scratch: scratch.ok() })
    }

    pub async fn wind_down(&mut self) {
        if let Some(verifying) = self.verifying.take() {
            verifying.abort();
            let _ = verifying.await;
        }
        self.session.settle().await;
    }
}

/// Codex does not get Jev's key, unless its own config names that: then it is told to hide it.
fn keeping_the_key_from_the_agent(plan: &Plan) -> (Program, Vec<Override>) {
    let mut program = plan.program.clone();
    let discovery = &plan.discovery;
    program.withheld.extend(plan.preferences.access.as_ref().and_then(|access| access.variable.clone()));
    let needed: Vec<String> =
        program.withheld.extract_if(.., |name| discovery.needed_variables.contains(name)).collect();
    let hide = (!needed.is_empty()).then(|| {
        Override::new("shell_environment_policy.exclude", [&discovery.hidden_variables[..], &needed].concat())
    });
    (program, hide.into_iter().collect())
}

fn rules(plan: &Plan, run_id: &str, trial: Option<&Trial>) -> Rules {
    let Preferences { flags, config, access, .. } = &plan.preferences;
    let interface = plan.invocation.interface;
    Rules {
        run_id: run_id.to_owned(),
        interface,
        always_off: flags.off,
        policy: plan.policy.clone(),
        catalog: plan.discovery.catalog.clone(),
        prices: config.prices(),
        jev: access.as_ref().map(|access| JevVersions {
            pinned: access.version(&config.jev.model),
            second_opinion: config.jev.shadow_model.as_ref().and_then(|version| access.version(version)),
        }),
        shadow: plan.obstacles().shadow(),
        starts_in_public: plan.preferences.refusal.is_none(),
        forced_route: trial.map(|trial| trial.route.clone()).unwrap_or_default(),
        verification: Verification {
            wanted: !flags.no_verify && interface != Interface::Review,
            flag_checks: flags
                .verify
                .iter()
                .map(|command| Check { origin: CheckOrigin::Flag, ..command.as_str().into() })
                .collect(),
            configured_checks: config.verify.checks.clone(),
            judge: plan.judge(),
            require_pass: flags.require_pass,
            // In the TUI, `pin` and `unpin` can move a call off the host pair at any time.
            may_route: plan.obstacles().may_pass() || interface == Interface::Tui || trial.is_some(),
        },
    }
}

fn examiner(plan: &Plan, mut program: Program, run_id: &str, scratch: &Result<Scratch>, proxy: &Proxy) -> Examiner {
    let Preferences { home, flags, config, access, .. } = &plan.preferences;
    let interface = plan.invocation.interface;
    let unwatched = [&home.folders()[..], std::slice::from_ref(&program.home)].concat();
    let places = match scratch {
        Ok(scratch) => Ok(Places { scratch: scratch.path().into(), unwatched }),
        Err(error) => Err(format!("{error:#}")),
    };
    let judge = Judge {
        program: program.clone(),
        discovery: plan.discovery.clone(),
        invocation: plan.invocation.clone(),
        proxy_url: Box::new(proxy.urls()),
        folder: home.scratch_of(run_id).join("judge"),
    };
    program.withheld.extend(access.as_ref().and_then(|access| access.variable.clone()));
    Examiner {
        baselines: Baselines::new(places, interface == Interface::Exec),
        program,
        judge,
        timeout: config.verify.timeout,
        network: flags.verify_network || config.verify.network,
        sandbox: !flags.verify_unsandboxed && config.verify.sandbox,
        scratch: home.scratch_of(run_id),
        shows_progress: interface != Interface::Tui,
    }
}

fn services(
    plan: &Plan,
    run_id: &str,
    client: &reqwest::Client,
    examiner: Examiner,
    watches_answers: bool,
) -> Services {
    let Preferences { home, flags, config, access, projects, .. } = &plan.preferences;
    let adviser = |version: &String| Some(access.as_ref()?.adviser(client, &config.jev, version));
    Services {
        adviser: adviser(&config.jev.model),
        second_adviser: config.jev.shadow_model.as_ref().and_then(adviser),
        switches: SwitchFiles { off_by_flag: flags.off, off_file: home.off_switch(), folder: home.scratch_of(run_id) },
        projects: projects.clone().into(),
        command_logs: CommandLogs::new(plan.program.home.clone()),
        verifier: Arc::new(examiner),
        shows_turns: plan.invocation.interface == Interface::Tui,
        watches_answers,
    }
}

fn run_record(plan: &Plan, run_id: &str, trial: bool) -> RunRecord {
    let Preferences { config, access, projects, .. } = &plan.preferences;
    let project = projects.launch_folder.canonicalize().unwrap_or_else(|_| projects.launch_folder.clone());
    RunRecord {
        id: run_id.to_owned(),
        started_at: jiff::Timestamp::now(),
        ended_at: None,
        exit_code: None,
        project: project.to_string_lossy().into_owned(),
        trial,
        codex_version: plan.discovery.version.clone(),
        sign_in: plan.discovery.sign_in,
        jev_version: access.as_ref().and_then(|access| access.version(&config.jev.model)),
        question_version: QUESTION_VERSION,
        policy_version: POLICY_VERSION,
        price_date: PRICE_DATE,
        proof: plan.standing,
        notices: Vec::new(),
    }
}
