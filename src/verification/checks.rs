//! Running one check, within bounds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;

use crate::codex::launch::program::Program;
use crate::codex::sandbox::Rights;
use crate::platform::text::pattern;
use crate::platform::{process, system};
use crate::terms::secrets;
use crate::terms::{CheckOutcome, CheckResult};

const OUTPUT_LIMIT: usize = 12_000;
/// Printed from inside the sandbox, so that a sandbox that cannot start is not taken for a failed check.
const STARTED: &str = "route-codex: check started";

/// How programs report what a sandbox denies them: sockets, name lookups and writes.
const REFUSALS: &[&str] = &[
    "operation not permitted",
    "eperm",
    "read-only file system",
    "erofs",
    "network is unreachable",
    "could not resolve host",
    "couldn't resolve host",
    "temporary failure in name resolution",
    "eai_again",
    "getaddrinfo enotfound",
];

#[derive(Clone)]
pub struct Ran {
    pub result: CheckResult,
    /// Shown to the judge and the agent, and kept nowhere.
    pub output: String,
    /// It failed in the sandbox, with words that a refusal would print. So may any test of error handling.
    pub speaks_of_a_refusal: bool,
    /// The scripts behind the command that the work changed.
    pub rewritten_files: Vec<PathBuf>,
    /// The same check on the starting files.
    pub before: Option<Box<Ran>>,
}

impl Ran {
    pub(super) fn new(result: CheckResult, output: String) -> Self {
        Self { result, output, speaks_of_a_refusal: false, rewritten_files: Vec::new(), before: None }
    }

    /// The lines of the output, without the times, addresses and process ids that differ in each run.
    pub(super) fn steady_lines(&self) -> BTreeSet<String> {
        static VARYING: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"[0-9]+(\.[0-9]+)? ?(ns|µs|ms|s)(?-u:\b)|[0-9]+\.[0-9]{3,}|0x[0-9a-f]+|\([0-9]{3,}\)")
        });

        self.output.lines().map(|line| VARYING.replace_all(line, "").into_owned()).collect()
    }

    pub fn misses_a_program(&self) -> bool {
        // A pipeline, make and Python each hide the shell's exit code behind one of their own.
        static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?m)sh: .*: (command )?not found$|\] Error 127$|python[\d.]*: No module named ")
        });
        matches!(self.result.exit_code, Some(system::COMMAND_NOT_FOUND | system::COMMAND_NOT_EXECUTABLE))
            || COMPLAINT.is_match(&self.output)
    }

    pub(super) fn mark_not_installed(&mut self) {
        self.result.outcome = CheckOutcome::NotStarted;
        self.result.exit_code = None;
        self.speaks_of_a_refusal = false;
        self.output = not_installed(&self.result.command);
    }

    /// Why the check could not be started.
    pub fn trouble(&self) -> Option<String> {
        (self.result.outcome == CheckOutcome::NotStarted).then(|| self.output.clone())
    }
}

pub async fn run(
    script: &str,
    detected: bool,
    folder: &Path,
    rights: Option<&Rights>,
    program: &Program,
    limit: Duration,
) -> Ran {
    let started = Instant::now();
    let not_started = |why: String| (CheckOutcome::NotStarted, None, why);
    let command = rights.and_then(|rights| rights.shell(program, folder, STARTED, script));
    let (outcome, exit_code, output) = match command {
        None => not_started(
            "the session's sandbox rights are unknown; --verify-unsandboxed runs checks without them".into(),
        ),
        Some(mut command) => match tokio::time::timeout(limit, process::run(&mut command, b"", OUTPUT_LIMIT)).await {
            Err(_) => (CheckOutcome::TimedOut, None, String::new()),
            Ok(Err(error)) => not_started(format!("the check could not be started: {error}")),
            Ok(Ok(finished)) => match String::from_utf8_lossy(&finished.stdout).strip_prefix(STARTED) {
                None => not_started(format!("the check did not start: {}", finished.complaint())),
                Some(output) => {
                    let code = finished.status.code();
                    match outcome(code, output, detected) {
                        CheckOutcome::NotStarted => not_started(not_installed(script)),
                        outcome => (outcome, code, output.trim().to_owned()),
                    }
                }
            },
        },
    };
    let duration_ms = started.elapsed().as_millis() as u64;
    let command = secrets::redacted(script);
    let result = CheckResult { command, detected, outcome, exit_code, duration_ms, rewritten: false, at_start: None };
    let failed_in_sandbox = outcome == CheckOutcome::Failed && rights.is_some_and(Rights::is_restricted);
    Ran { speaks_of_a_refusal: failed_in_sandbox && speaks_of_a_refusal(&output), ..Ran::new(result, output) }
}

fn not_installed(command: &str) -> String {
    format!("a program that `{command}` needs is not installed, or not on the PATH; install it, or name another check")
}

fn speaks_of_a_refusal(output: &str) -> bool {
    let output = output.to_lowercase();
    // A whole word, so that `deepermatch` is no EPERM.
    let has_word =
        |word: &str| output.split(|c: char| !c.is_alphanumeric() && c != '_').any(|candidate| candidate == word);
    REFUSALS.iter().any(|mark| if mark.contains(' ') { output.contains(mark) } else { has_word(mark) })
}

fn outcome(exit_code: Option<i32>, output: &str, detected: bool) -> CheckOutcome {
    match exit_code {
        Some(0) => CheckOutcome::Passed,
        // Our own guess at a command names a tool that is not there.
        code if detected && (code == Some(system::COMMAND_NOT_FOUND) || output.contains("No module named pytest")) => {
            CheckOutcome::NotStarted
        }
        _ => CheckOutcome::Failed,
    }
}
