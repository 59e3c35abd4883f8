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
use crate::jev::question::QUESTION_VERSION;
use crate::platform::home::Scratch;
use crate::platform::{http, token};
use crate::proxy::Proxy;
use crate::routing::POLICY_VERSION;
use crate::routing::mandate::Mandates;
use crate::session::switches::{Models, RUN_VARIABLE, Switches};
use crate::session::{self, Caller, Session, TaskWatcher, Trial};
use crate::telemetry::prices::PRICE_DATE;
use crate::telemetry::recorder::Recorder;
use crate::telemetry::records::RunRecord;
use crate::verification::channel::Channel;
use crate::verification::{self, Baselines, Judge, Places, Verifier};

pub struct Launch {
    pub command: Command,
    pub session: Arc<Session>,
    pub is_trial: bool,
    verifying: Option<JoinHandle<()>>,
    _scratch: Option<Scratch>,
}

impl Launch {
    /// All that can fail comes before anything is recorded or served.
    pub async fn prepare(plan: &Plan) -> Result<Self> {
        let Plan { preferences, invocation, discovery, .. } = plan;
        let Preferences { home, flags, project, .. } = preferences;
        let (run_id, is_tui) = (token::short_id(), invocation.interface == Interface::Tui);
        let trial: Option<Trial> = std::env::var(Trial::VARIABLE)
            .ok()
            .map(|json| serde_json::from_str(&json))
            .transpose()
            .context(Trial::VARIABLE)?;
        let (program, mut overrides) = keeping_the_key_from_the_agent(plan);
        let mut command = program.command_for_loopback()?;
        let client = http::client(&program.environment)?;
        let proxy = Proxy::bind(&discovery.upstream).await?;
        overrides.push(discovery.upstream.redirect(&proxy.url_for(Caller::Codex)));

        let settings = verification_settings(plan, trial.as_ref());
        let needs_hook = if flags.off { !flags.verify.is_empty() } else { settings.enabled || is_tui };
        let channel = if needs_hook { Some(Channel::bind().await?) } else { None };
        if let Some(channel) = &channel {
            let greeting = (is_tui && !flags.off).then(|| format!("route-codex: {}", plan.announcement()));
            overrides.extend(hooks::inject(&channel.command()?, greeting.as_deref(), invocation)?);
        }
        let (folder, scratch) = (home.scratch_of(&run_id), Scratch::create(home, &run_id));
        if is_tui && scratch.is_ok() {
            let _ = Models { host: plan.host.clone(), catalog: discovery.catalog.clone() }.publish(&folder);
        }
        let unwatched = [&home.folders()[..], std::slice::from_ref(&program.home)].concat();
        let snapshots = scratch
            .as_ref()
            .map(|scratch| Places { scratch: scratch.path().into(), unwatched })
            .map_err(|error| format!("{error:#}"));
        let baselines = Baselines::new(settings.clone(), snapshots);

        let is_trial = trial.is_some();
        let watcher = channel.as_ref().filter(|_| settings.enabled).map(|_| baselines.clone() as Arc<dyn TaskWatcher>);
        let session = start_session(plan, &run_id, &client, trial, watcher);
        if !preferences.is_off() && !plan.names_a_model() && !project.private {
            session.warm_up();
        }
        let judge = plan.judge().map(|pair| Judge {
            pair,
            program: program.clone(),
            discovery: discovery.clone(),
            invocation: invocation.clone(),
            proxy_url: proxy.url_for(Caller::Judge),
            folder: folder.join("judge"),
        });
        let mut program = program;
        program.withheld.extend(preferences.access.as_ref().and_then(|access| access.variable.clone()));
        let verifier = Verifier { settings, session: session.clone(), baselines, program, judge };
        let verifying = channel.map(|channel| channel.serve(verifier));
        proxy.serve(session.clone(), discovery.upstream.clone(), client);

        // With an override the TUI runs without its daemon anyway, and would warn of that.
        let no_daemon = (is_tui && discovery.has_daemon && !invocation.has("--no-daemon")).then_some("--no-daemon");
        command
            .args(invocation.with(no_daemon.as_slice(), &overrides))
            .env(RUN_VARIABLE, &run_id)
            .env_remove(Trial::VARIABLE);
        Ok(Self { command, session, is_trial, verifying, _scratch: scratch.ok() })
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
    let (mut program, discovery) = (plan.program.clone(), &plan.discovery);
    program.withheld.extend(plan.preferences.access.as_ref().and_then(|access| access.variable.clone()));
    let needed: Vec<String> =
        program.withheld.extract_if(.., |name| discovery.needed_variables.contains(name)).collect();
    let hide = (!needed.is_empty()).then(|| {
        Override::new("shell_environment_policy.exclude", [&discovery.hidden_variables[..], &needed].concat())
    });
    (program, hide.into_iter().collect())
}

fn verification_settings(plan: &Plan, trial: Option<&Trial>) -> verification::Settings {
    let Preferences { flags, config, .. } = &plan.preferences;
    let interface = plan.invocation.interface;
    verification::Settings {
        flag_checks: flags.verify.iter().map(|command| command.as_str().into()).collect(),
        configured_checks: config.verify.checks.clone(),
        demanded: flags.demands_verification(),
        enabled: !flags.no_verify && interface != Interface::Review,
        // In the TUI, `pin` and `unpin` can move a call off the host pair at any time.
        may_route: plan.obstacle().is_none()
            || plan.preferences.is_off()
            || interface == Interface::Tui
            || trial.is_some(),
        interface,
        timeout: config.verify.timeout,
        network: flags.verify_network || config.verify.network,
        sandbox: !flags.verify_unsandboxed && config.verify.sandbox,
    }
}

fn start_session(
    plan: &Plan,
    run_id: &str,
    client: &reqwest::Client,
    trial: Option<Trial>,
    watcher: Option<Arc<dyn TaskWatcher>>,
) -> Arc<Session> {
    let Preferences { home, flags, config, access, projects, .. } = &plan.preferences;
    let adviser = |version: &String| Some(access.as_ref()?.adviser(client, &config.jev, version));
    let record = RunRecord {
        id: run_id.to_owned(),
        started_at: jiff::Timestamp::now(),
        ended_at: None,
        exit_code: None,
        project: projects
            .launch_folder
            .canonicalize()
            .as_ref()
            .unwrap_or(&projects.launch_folder)
            .to_string_lossy()
            .into_owned(),
        trial: trial.is_some(),
        codex_version: plan.discovery.version.clone(),
        sign_in: plan.discovery.sign_in,
        jev_version: access.as_ref().and_then(|access| access.version(&config.jev.model)),
        question_version: QUESTION_VERSION,
        policy_version: POLICY_VERSION,
        price_date: PRICE_DATE,
        proof: plan.standing,
        notices: Vec::new(),
    };
    let settings = session::Settings {
        run_id: run_id.to_owned(),
        policy: plan.policy.clone(),
        catalog: plan.discovery.catalog.clone(),
        prices: config.prices(),
        adviser: adviser(&config.jev.model),
        second_adviser: config.jev.shadow_model.as_ref().and_then(adviser).filter(|second| !second.is_service()),
        shadow: plan.shadow(),
        switches: Switches { off_by_flag: flags.off, off_file: home.off_switch(), folder: home.scratch_of(run_id) },
        projects: projects.clone(),
        trial: trial.unwrap_or_default(),
        watcher,
    };
    let mandates = Mandates::new(plan.host.clone(), plan.names_a_model(), plan.invocation.interface == Interface::Tui);
    Session::new(settings, mandates, Recorder::start(record, home.store_file()))
}
