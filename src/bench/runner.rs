//! The [`Runner`] starts real runs of this program, as a user would, and reads their reports.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::process::Command;

use crate::checkpoint::git::PLACING_VARIABLES;
use crate::codex::launch::overrides::Override;
use crate::codex::launch::program::FLAG_VARIABLES;
use crate::history::run::RunReport;
use crate::ledger::cap::Cap;
use crate::ledger::store::Store;
use crate::platform::home::Home;
use crate::platform::trace::OrLog;
use crate::platform::{files, process};
use crate::session::Trial;
use crate::terms::prices::Prices;
use crate::terms::{Cost, Pair, Usage};

/// How many times a run is started before we give up, if it keeps ending without a call. Such a try costs nothing.
///
/// Trying again helps because Codex cannot start its sandbox if a file that is to be hidden vanishes at that moment, as
/// a database's side file does when another Codex ends.
const TRIES_TO_START: usize = 3;
/// About how many bytes are kept of each of a run's outputs.
const OUTPUT_LIMIT: usize = 64 << 10;

/// Starts `route-codex exec` as a child process, for `prove` and `bench compare`.
pub struct Runner {
    pub home: Home,
    /// The folder that the command was started in, which is the project of any run that names none.
    pub started_in: PathBuf,
    /// The user's own flags for Codex, such as a profile. Every run gets them.
    pub codex_flags: Vec<OsString>,
    pub prices: Prices,
}

/// All that sets one run apart from the others that a [`Runner`] starts.
pub struct RunSpec<'a> {
    /// The folder that the run starts in.
    pub folder: PathBuf,
    /// The instructions for the child that no flag offers. They reach it in an environment variable.
    pub trial: Trial,
    /// Flags for route-codex itself.
    pub our_flags: Vec<&'a str>,
    /// Overrides of Codex's config. They go before `exec`, beside the user's own flags, because an older Codex keeps
    /// either the overrides before `exec` or those after it, and not both.
    pub overrides: Vec<Override>,
    /// The arguments that follow `exec`, without the prompt.
    pub exec_arguments: Vec<OsString>,
    /// Further environment variables.
    pub variables: Vec<(&'static str, OsString)>,
    /// The prompt. It goes by stdin, where it cannot be taken for a flag.
    pub prompt: &'a str,
    pub time_limit: Duration,
}

/// A run that ended within its time limit, whether or not it succeeded.
pub struct FinishedRun {
    pub report: RunReport,
    /// What the run printed on stdout, which is the agent's last message.
    pub answer: String,
}

impl FinishedRun {
    /// Whether the run was stopped by its [`Cap`].
    pub fn was_capped(&self) -> bool {
        self.report.run.exit_code == Some(Cap::EXIT_CODE)
    }
}

impl Runner {
    /// Makes a run, and waits for it. `None` if the run passed its time limit, and was killed.
    pub async fn run(&self, mut spec: RunSpec<'_>) -> Result<Option<FinishedRun>> {
        spec.trial.project.get_or_insert_with(|| self.started_in.display().to_string());
        let report_file = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(std::env::current_exe()?);
        for name in FLAG_VARIABLES.iter().chain(&PLACING_VARIABLES) {
            command.env_remove(name);
        }
        command.current_dir(spec.folder).env(Trial::VARIABLE, serde_json::to_string(&spec.trial)?);
        command.envs(spec.variables).arg("--report-json").arg(report_file.path()).args(spec.our_flags);
        command.arg("--").args(&self.codex_flags).args(spec.overrides.iter().flat_map(Override::arguments));
        command.args(["exec", "--skip-git-repo-check"]).args(spec.exec_arguments).arg("-");
        for _ in 0..TRIES_TO_START {
            let run = process::run(&mut command, spec.prompt.as_bytes(), OUTPUT_LIMIT);
            let Ok(finished) = tokio::time::timeout(spec.time_limit, run).await else { return Ok(None) };
            let answer = String::from_utf8_lossy(&finished.context("cannot start a run")?.stdout).into_owned();
            let Ok(report) = serde_json::from_slice::<RunReport>(&files::read(report_file.path())?) else { break };
            if !report.tasks.is_empty() {
                return Ok(Some(FinishedRun { report, answer }));
            }
        }
        bail!("Codex made no call through the proxy, or the disk is full; try `route-codex exec hello` to see why")
    }

    /// Reads from the store the runs that were made in a folder or below it. This is how a killed run, which wrote no
    /// report, is accounted for.
    pub fn recorded_in(&self, folder: &Path) -> Vec<RunReport> {
        let store = Store::open_existing(&self.home.store_file()).or_log("cannot open the store");
        let Some(store) = store.flatten() else { return Vec::new() };
        let runs = store.trials_in(folder).or_log("cannot read the records of a trial");
        runs.unwrap_or_default().into_iter().map(RunReport::from).collect()
    }

    /// A rough price for a run of some calls on one pair: a cold start of 20,000 tokens, then short steps.
    pub fn rough_cost(&self, pair: &Pair, calls: u64) -> Cost {
        let call = |cached: u64| {
            let counts = [20_000, cached, 20_000 - cached, 500].map(Some);
            let [input_tokens, cached_tokens, cache_write_tokens, output_tokens] = counts;
            let usage = Usage { input_tokens, cached_tokens, cache_write_tokens, output_tokens, ..Usage::default() };
            self.prices.cost(&pair.model, None, &usage)
        };
        (0..calls).map(|number| call(if number == 0 { 0 } else { 19_000 })).sum()
    }
}
