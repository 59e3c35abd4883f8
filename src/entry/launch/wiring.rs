//! From a plan to the rules and services of a session, around the parts that last for the whole run.

use std::sync::Arc;

use jiff::Timestamp;

use super::reverts;
use crate::checkpoint::checkpoints::Checkpoints;
use crate::checkpoint::take::Places;
use crate::codex::launch::arguments::Interface;
use crate::codex::launch::overrides::Override;
use crate::codex::launch::program::Program;
use crate::conversation::{Caller, JevVersions, Rules, Verification};
use crate::entry::plan::{Plan, Preferences};
use crate::jev::route::Reach;
use crate::ledger::cap::Cap;
use crate::ledger::proof::ProofStanding;
use crate::platform::home::Scratch;
use crate::platform::http::Pool;
use crate::platform::token;
use crate::proxy::Proxy;
use crate::session::switches::SwitchFiles;
use crate::session::{Services, Trial};
use crate::terms::{Check, CheckOrigin, Detection};
use crate::verification::{Examiner, Judge, RunCheckpoints, TaskStarts};

pub struct Wiring {
    pub run_id: String,
    pub trial: Option<Trial>,
    pub client: Pool,
    pub scratch: Option<Scratch>,
    /// Hands Codex the catalog that it would have fetched.
    pub catalog: Option<Override>,
    proxy_url: Arc<dyn Fn(Caller) -> String + Send + Sync>,
    starts: Arc<TaskStarts>,
}

impl Wiring {
    pub fn new(plan: &Plan, proxy: &Proxy, client: Pool) -> Self {
        let home = &plan.preferences.home;
        let run_id = token::short_id();
        let trial = plan.preferences.trial.clone();
        let scratch = Scratch::create(home, &run_id);
        let unwatched = [&home.folders()[..], std::slice::from_ref(&plan.program.home)].concat();
        let places = match &scratch {
            Ok(scratch) => Ok(Places { scratch: scratch.path().into(), unwatched }),
            Err(error) => Err(format!("{error:#}")),
        };
        let scratch = scratch.ok();
        // A comparison's checkpoints are all that is left of its copies.
        let is_a_proof = trial.as_ref().is_some_and(|trial| trial.comparison.is_none());
        let retention =
            plan.preferences.config.checkpoints.retention().filter(|_| !is_a_proof && !plan.preferences.flags.off);
        let kept_in =
            if retention.is_some() { home.checkpoints() } else { home.scratch_of(&run_id).join("checkpoints") };
        let checkpoints = RunCheckpoints::new(&run_id, kept_in, retention);
        // With --off, the config may be one that could not be read.
        if !plan.preferences.flags.off {
            let (stored, limits) = (home.checkpoints(), plan.preferences.config.checkpoints.for_those_stored());
            tokio::task::spawn_blocking(move || {
                Checkpoints::open_existing(&stored)?.map_or(Ok(()), |kept| kept.trim(limits, Timestamp::now()))
            });
        }
        Self {
            run_id,
            trial,
            client,
            // Without room for the file, Codex still runs, on the catalog that it ships.
            catalog: scratch.as_ref().and_then(|scratch| plan.discovery.keep_catalog(scratch.path()).ok()?),
            scratch,
            proxy_url: Arc::new(proxy.urls()),
            starts: TaskStarts::new(
                checkpoints,
                places,
                plan.program.home.clone(),
                plan.preferences.config.verify.detect != Detection::Off,
            )
            .into(),
        }
    }

    pub fn keeps_checkpoints(&self) -> bool {
        self.starts.checkpoints.lasts()
    }

    pub fn rules(&self, plan: &Plan) -> Rules {
        let trial = self.trial.as_ref();
        let Preferences { flags, config, access, .. } = &plan.preferences;
        let interface = plan.invocation.interface;
        Rules {
            run_id: self.run_id.clone(),
            interface,
            always_off: flags.off,
            policy: plan.preferences.policy(plan.policy.fixed_effort.clone()),
            settings_at_launch: plan.preferences.project.settings(),
            is_unproven: plan.standing == ProofStanding::Unproven,
            catalog: plan.discovery.catalog.clone(),
            default_model: plan.discovery.default_model.clone(),
            routes_named_models: flags.route,
            prices: config.prices(),
            sign_in: plan.discovery.sign_in,
            jev: access.as_ref().map(|access| JevVersions {
                reach: access.reach,
                pinned: config.jev.model.clone(),
                second_opinion: config.jev.shadow_model.clone().filter(|_| access.reach != Reach::ThroughService),
            }),
            shadow: plan.obstacles().shadow(),
            starts_in_public: plan.preferences.refusal.is_none(),
            cannot_check_work: plan.obstacles().to_checking().is_some(),
            forced_route: trial.map(|trial| trial.route.clone()).unwrap_or_default(),
            keeps_checkpoints: self.keeps_checkpoints(),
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
                always: config.verify.always,
                detection: config.verify.detect,
                fresh_takeover: config.verify.fresh_takeover,
                // In the TUI, `pin` can move a call off the host pair at any time, and a client can name another host.
                may_route: plan.obstacles().may_pass()
                    || !interface.is_batch()
                    || trial.is_some_and(|trial| !trial.route.is_empty()),
            },
        }
    }

    pub fn services(&self, plan: &Plan) -> Services {
        let Preferences { home, flags, config, access, projects, .. } = &plan.preferences;
        let interface = plan.invocation.interface;
        let adviser = |version: &String| Some(access.as_ref()?.adviser(&self.client, &config.jev, version));
        let folder = home.scratch_of(&self.run_id);
        Services {
            adviser: adviser(&config.jev.model),
            second_adviser: config.jev.shadow_model.as_ref().and_then(adviser),
            switches: SwitchFiles { off_by_flag: flags.off, off_file: home.off_switch(), folder },
            projects: projects.clone().into(),
            upstream: plan.discovery.upstream.clone().into(),
            examiner: Arc::new(self.examiner(plan)),
            shows_turns_in: (!interface.is_batch()).then_some(interface),
            has_one_thread: interface == Interface::Exec,
            watches_answers: self.trial.as_ref().is_some_and(|trial| trial.interrupt),
            reverted_tasks: reverts::watch(home, &plan.program.home),
            cap: Cap { dollars: flags.max_usd, calls: self.trial.as_ref().and_then(|trial| trial.most_calls) },
        }
    }

    fn examiner(&self, plan: &Plan) -> Examiner {
        let Preferences { home, flags, config, access, .. } = &plan.preferences;
        let (mut program, _) = keeping_the_key_from_the_agent(plan);
        let mut judge = Judge {
            program: program.clone(),
            discovery: plan.discovery.clone(),
            invocation: plan.invocation.clone(),
            proxy_url: self.proxy_url.clone(),
            folder: home.scratch_of(&self.run_id).join("judge"),
        };
        judge.invocation.overrides.extend(self.catalog.clone());
        program.withheld.extend(access.as_ref().and_then(|access| access.variable.clone()));
        Examiner {
            starts: self.starts.clone(),
            program,
            judge,
            timeout: config.verify.timeout,
            network: flags.verify_network || config.verify.network,
            loopback: config.verify.loopback,
            sandbox: !flags.verify_unsandboxed && config.verify.sandbox,
            scratch: home.scratch_of(&self.run_id),
            is_batch: plan.invocation.interface.is_batch(),
        }
    }
}

/// Codex does not get Jev's key, unless its own config names that: then it is told to hide it.
pub fn keeping_the_key_from_the_agent(plan: &Plan) -> (Program, Vec<Override>) {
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
