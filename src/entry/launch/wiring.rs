//! Turns a [`Plan`] into the rules and services of a session. This is where a setting is handed to the room that uses
//! it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::checkpoint::checkpoints::{Checkpoints, Retention};
use crate::checkpoint::take::SnapshotFolders;
use crate::codex::launch::arguments::Interface;
use crate::codex::launch::overrides::Override;
use crate::codex::launch::program::Program;
use crate::codex::log::LogFiles;
use crate::conversation::{Caller, JevVersions, RunRules, VerificationRules};
use crate::entry::plan::Plan;
use crate::entry::preferences::Preferences;
use crate::history::turns::reverted_tasks;
use crate::jev::route::Reach;
use crate::ledger::cap::Cap;
use crate::ledger::proof::ProofStanding;
use crate::platform::home::{Home, ScratchFolder};
use crate::platform::http::HttpClients;
use crate::platform::token;
use crate::platform::trace::OrLog;
use crate::proxy::Proxy;
use crate::session::switches::SwitchFiles;
use crate::session::{Services, Trial};
use crate::terms::{Check, CheckOrigin, Detection, RunId, TaskId, ThreadId};
use crate::verification::{Examiner, Judge, RunCheckpoints, TrackedTasks};

/// The parts of a run that last from its start to its end. The [`RunRules`] and [`Services`] are built around them, and
/// built again for each new plan.
pub struct Wiring {
    pub run_id: RunId,
    /// The directions of `prove` or `bench compare`, if one of them started this run.
    pub trial: Option<Trial>,
    /// The HTTP connections for the upstream and for Jev.
    pub http: HttpClients,
    /// The run's temporary folder, which goes when this is dropped. `None` if it could not be made.
    pub scratch: Option<ScratchFolder>,
    /// The override that hands Codex the catalog of models that it would have fetched itself.
    pub catalog: Option<Override>,
    /// Gives the proxy's URL for a caller, such as the judge.
    proxy_url: Arc<dyn Fn(Caller) -> String + Send + Sync>,
    /// The files as they were at the start of each task, and the run's checkpoints.
    tracked_tasks: Arc<TrackedTasks>,
}

impl Wiring {
    /// Gives the run its id and its scratch folder, and starts trimming old checkpoints.
    pub fn new(plan: &Plan, proxy: &Proxy, http: HttpClients) -> Self {
        let Preferences { home, flags, config, trial, .. } = &plan.preferences;
        let run_id = RunId::from(token::short_id());
        let scratch = ScratchFolder::create(home, run_id.as_str());
        let unwatched = [&home.folders()[..], std::slice::from_ref(&plan.program.home)].concat();
        let (scratch, snapshot_folders) = match scratch {
            Ok(scratch) => {
                let snapshot_folders = SnapshotFolders { scratch: scratch.path().into(), unwatched };
                (Some(scratch), Ok(snapshot_folders))
            }
            Err(error) => (None, Err(format!("{error:#}"))),
        };
        let checkpoints = run_checkpoints(&plan.preferences, &run_id);
        // Nothing is trimmed under --off, because the config may then be a stand-in for one that could not be read.
        if !flags.off {
            trim_in_background(home.checkpoints(), config.checkpoints.retention_of_stored());
        }
        // Codex still runs if the catalog cannot be written, on the one that it ships.
        let catalog = scratch
            .as_ref()
            .and_then(|scratch| plan.discovery.keep_catalog(scratch.path()).or_log("cannot write the catalog")?);
        let detects_checks = config.verify.detect != Detection::Off;
        let tracked_tasks =
            TrackedTasks::new(checkpoints, snapshot_folders, plan.program.home.clone(), detects_checks).into();
        Self { run_id, trial: trial.clone(), http, scratch, catalog, proxy_url: Arc::new(proxy.urls()), tracked_tasks }
    }

    /// Whether the run's checkpoints outlast it, so that its tasks can be undone.
    pub fn keeps_checkpoints(&self) -> bool {
        self.tracked_tasks.checkpoints.lasts()
    }

    /// The plain data by which the conversations decide.
    pub fn rules(&self, plan: &Plan) -> RunRules {
        let trial = self.trial.as_ref();
        let Preferences { flags, config, access, .. } = &plan.preferences;
        let interface = plan.invocation.interface;
        let obstacles = plan.obstacles();
        RunRules {
            run_id: self.run_id.clone(),
            interface,
            always_off: flags.off,
            // `plan.policy` has the launch project's settings in it, and each task applies those of its own project.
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
                second_opinion: match access.reach {
                    Reach::Directly(_) => config.jev.shadow_model.clone(),
                    Reach::ThroughService => None,
                },
            }),
            shadow: obstacles.shadow(),
            starts_in_public: plan.preferences.refusal.is_none(),
            cannot_check_work: obstacles.blocking_verification().is_some(),
            forced_route: trial.map(|trial| trial.route.clone()).unwrap_or_default(),
            keeps_checkpoints: self.keeps_checkpoints(),
            verification: VerificationRules {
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
                // An interactive run may always route: `pin` can move a call off the host pair at any time, and a
                // client can name another host.
                may_route: obstacles.may_leave_host()
                    || !interface.is_batch()
                    || trial.is_some_and(|trial| !trial.route.is_empty()),
            },
        }
    }

    /// The means by which the session acts on the conversations' decisions.
    pub fn services(&self, plan: &Plan) -> Services {
        let Preferences { home, flags, config, access, projects, .. } = &plan.preferences;
        let interface = plan.invocation.interface;
        let adviser = |version: &String| Some(access.as_ref()?.adviser(&self.http, &config.jev, version));
        let folder = home.scratch_of(self.run_id.as_str());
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
            reverted_tasks: revert_counter(home, &plan.program.home),
            cap: Cap { dollars: flags.max_usd, calls: self.trial.as_ref().and_then(|trial| trial.most_calls) },
        }
    }

    /// The examiner, which runs the checks and the judge. Checks never get the key for Jev, even if Codex does.
    fn examiner(&self, plan: &Plan) -> Examiner {
        let Preferences { home, flags, config, access, .. } = &plan.preferences;
        let (mut program, _) = program_without_jev_key(plan);
        let mut judge = Judge {
            program: program.clone(),
            discovery: plan.discovery.clone(),
            invocation: plan.invocation.clone(),
            proxy_url: self.proxy_url.clone(),
            folder: home.scratch_of(self.run_id.as_str()).join("judge"),
        };
        judge.invocation.overrides.extend(self.catalog.clone());
        program.withheld.extend(access.as_ref().and_then(|access| access.variable.clone()));
        Examiner {
            tracked_tasks: self.tracked_tasks.clone(),
            program,
            judge,
            timeout: config.verify.timeout,
            network: flags.verify_network || config.verify.network,
            loopback: config.verify.loopback,
            sandbox: !flags.verify_unsandboxed && config.verify.sandbox,
            scratch: home.scratch_of(self.run_id.as_str()),
            is_batch: plan.invocation.interface.is_batch(),
        }
    }
}

/// Codex's program, set up to keep the key for Jev from the agent, and any override that this takes.
///
/// The key's variable is normally withheld from Codex altogether. If Codex's own config names that variable, Codex gets
/// it, and the override tells Codex to hide it from the agent's commands.
pub fn program_without_jev_key(plan: &Plan) -> (Program, Vec<Override>) {
    let mut program = plan.program.clone();
    let discovery = &plan.discovery;
    program.withheld.extend(plan.preferences.access.as_ref().and_then(|access| access.variable.clone()));
    let needed: Vec<String> =
        program.withheld.extract_if(.., |name| discovery.needed_variables.contains(name)).collect();
    if needed.is_empty() {
        return (program, Vec::new());
    }
    let hidden = [&discovery.hidden_variables[..], &needed].concat();
    (program, vec![Override::new("shell_environment_policy.exclude", hidden)])
}

/// Chooses where this run's checkpoints go: with the lasting ones, or into its scratch folder if none are to be kept.
fn run_checkpoints(Preferences { home, flags, config, trial, .. }: &Preferences, run_id: &RunId) -> RunCheckpoints {
    // A run of `prove` keeps no checkpoints. A comparison's run does, since they are all that remains of its work once
    // its copy of the project is removed.
    let is_a_proof = trial.as_ref().is_some_and(|trial| trial.comparison.is_none());
    let retention = if is_a_proof || flags.off { None } else { config.checkpoints.retention() };
    let folder =
        if retention.is_some() { home.checkpoints() } else { home.scratch_of(run_id.as_str()).join("checkpoints") };
    RunCheckpoints::new(run_id, folder, retention)
}

/// Removes the stored checkpoints that are past their limits, without holding up the launch.
fn trim_in_background(folder: PathBuf, limits: Retention) {
    tokio::task::spawn_blocking(move || {
        if let Some(stored) = Checkpoints::open_existing(&folder).or_log("cannot open the checkpoints").flatten() {
            stored.trim(limits, Timestamp::now()).or_log("cannot trim the checkpoints");
        }
    });
}

/// Makes the function that counts, for the footer, a thread's tasks that Codex has reverted but whose changes are still
/// in the files. Each revert begins a new log file, so the logs are read again only when there is one more.
fn revert_counter(home: &Home, codex_home: &Path) -> Arc<dyn Fn(&ThreadId) -> usize + Send + Sync> {
    let (store, checkpoints, codex_home) = (home.store_file(), home.checkpoints(), codex_home.to_owned());
    // Each thread maps to the number of its log files at the last reading, and the tasks that were reverted in them.
    let known: Mutex<HashMap<ThreadId, (usize, Vec<TaskId>)>> = Mutex::default();
    let count = move |thread: &ThreadId| -> Result<usize> {
        let files = LogFiles::of_thread(&codex_home, thread);
        let mut known = known.lock();
        // A thread with one log file has had no revert, so that file need not be read.
        let (files_read, tasks) = known.entry(thread.clone()).or_insert((1, Vec::new()));
        if files.len() > *files_read {
            let file_count = files.len();
            *tasks = reverted_tasks(&store, files)?;
            *files_read = file_count;
        }
        if tasks.is_empty() {
            return Ok(0);
        }
        Checkpoints::open_existing(&checkpoints)?.map_or(Ok(0), |kept| kept.count_still_in_the_files(tasks))
    };
    Arc::new(move |thread| count(thread).or_log("cannot look for reverted turns").unwrap_or(0))
}
