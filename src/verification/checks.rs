//! Running one check, within bounds.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::codex::program::Program;
use crate::codex::sandbox::Rights;
use crate::platform::{process, system};
use crate::routing::privacy;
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

pub struct Ran {
    pub result: CheckResult,
    /// Shown to the judge and the agent, and kept nowhere.
    pub output: String,
}

impl Ran {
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
    let command = rights.and_then(|rights| rights.shell(program, folder, &system::script_with_banner(STARTED, script)));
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
                    match outcome(code, output, detected, rights.is_some_and(Rights::is_restricted)) {
                        CheckOutcome::NotStarted => {
                            not_started(format!("`{script}` is not installed; name a check with --verify"))
                        }
                        outcome => (outcome, code, output.trim().to_owned()),
                    }
                }
            },
        },
    };
    let duration_ms = started.elapsed().as_millis() as u64;
    Ran {
        result: CheckResult { command: privacy::redacted(script), detected, outcome, exit_code, duration_ms },
        output,
    }
}

fn outcome(exit_code: Option<i32>, output: &str, detected: bool, sandboxed: bool) -> CheckOutcome {
    let output = output.to_lowercase();
    // A whole word, so that `deepermatch` is no EPERM.
    let has_word =
        |word: &str| output.split(|c: char| !c.is_alphanumeric() && c != '_').any(|candidate| candidate == word);
    let is_refusal = |mark: &&str| if mark.contains(' ') { output.contains(mark) } else { has_word(mark) };
    match exit_code {
        Some(0) => CheckOutcome::Passed,
        _ if sandboxed && REFUSALS.iter().any(is_refusal) => CheckOutcome::Blocked,
        // Our own guess at a command names a tool that is not there.
        code if detected && (code == Some(system::COMMAND_NOT_FOUND) || output.contains("no module named pytest")) => {
            CheckOutcome::NotStarted
        }
        _ => CheckOutcome::Failed,
    }
}
