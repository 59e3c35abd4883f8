//! [`run`] runs one check in Codex's sandbox, with bounds on its time and its output, and gives a [`CheckRun`].

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;

use super::test_report::{self, TestReport};
use crate::codex::launch::program::Program;
use crate::codex::sandbox::{Rights, ShellCommand};
use crate::platform::process::{self, TimedOutcome};
use crate::platform::text::{pattern, shortened};
use crate::platform::trace::OrLog;
use crate::platform::{files, system};
use crate::terms::ecosystems::{ECOSYSTEMS, SCRATCH, Variable};
use crate::terms::secrets;
use crate::terms::{CheckOutcome, CheckResult};

/// How many bytes of a check's output are read for the names of tests.
const MOST_READ: usize = 16 << 20;
/// How many bytes of a check's output are kept for the judge. A longer output is cut down to its first 4 kB and its
/// last 8 kB.
const MOST_KEPT: usize = 12_000;
/// A line that is printed from inside the sandbox before the check, so that a sandbox that cannot start is not taken
/// for a failed check.
const BANNER: &str = "route-codex: check started";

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

/// One run of a check: the result that is stored, and the output that is not.
#[derive(Clone)]
pub struct CheckRun {
    pub result: CheckResult,
    /// What the check printed, without colour, or why it could not start. A long output is cut to its two ends. It is
    /// shown to the judge and the agent, and stored nowhere.
    pub output: String,
    /// What the test runners said, read before the output was cut.
    pub tests: TestReport,
    /// Whether the check failed in the sandbox, and printed one of the [`REFUSALS`], such as "operation not permitted".
    /// This is only a hint that the sandbox is the cause, since any test of error handling may print them too.
    pub speaks_of_a_refusal: bool,
    /// Whether the check's sandbox refused every socket, which fails many a sound test.
    pub lacked_sockets: bool,
}

impl CheckRun {
    /// A run in which no test runner or sandbox had a part.
    pub fn new(result: CheckResult, output: String) -> Self {
        Self { result, output, tests: TestReport::default(), speaks_of_a_refusal: false, lacked_sockets: false }
    }

    /// The lines of the output, without the times, addresses and process ids that differ in each run.
    pub(super) fn steady_lines(&self) -> BTreeSet<String> {
        static VARYING: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"[0-9]+(\.[0-9]+)? ?(ns|µs|ms|s)(?-u:\b)|[0-9]+\.[0-9]{3,}|0x[0-9a-f]+|\([0-9]{3,}\)")
        });

        self.output.lines().map(|line| VARYING.replace_all(line, "").into_owned()).collect()
    }

    pub fn has_passed(&self) -> bool {
        self.result.outcome == CheckOutcome::Passed
    }

    pub fn took(&self) -> Duration {
        Duration::from_millis(self.result.duration_ms)
    }

    /// Whether the exit code or the output says that a program is missing, or cannot be executed.
    pub fn misses_a_program(&self) -> bool {
        // A pipeline, make and Python each hide the shell's exit code behind one of their own.
        static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?m)sh: .*: (command )?not found$|\] Error 127$|python[\d.]*: No module named ")
        });
        matches!(self.result.exit_code, Some(system::COMMAND_NOT_FOUND | system::COMMAND_NOT_EXECUTABLE))
            || COMPLAINT.is_match(&self.output)
    }

    /// The [steady lines](Self::steady_lines) of the output that speak of a missing or forbidden file.
    pub fn missing_file_complaints(&self) -> impl Iterator<Item = String> {
        static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)no such file|cannot find (module|package)|no module named|not found|enoent|permission denied|eacces",
            )
        });
        self.steady_lines().into_iter().filter(|line| COMPLAINT.is_match(line))
    }

    /// Turns a failure into a check that could not start, because a program that it needs is not installed.
    pub(super) fn mark_not_installed(&mut self) {
        self.result.outcome = CheckOutcome::NotStarted;
        self.result.exit_code = None;
        self.speaks_of_a_refusal = false;
        self.output = not_installed(&self.result.command);
    }

    /// Why the check could not be started, if it could not.
    pub fn trouble(&self) -> Option<String> {
        (self.result.outcome == CheckOutcome::NotStarted).then(|| self.output.clone())
    }
}

/// Runs a shell command as a check, with a session's rights, for at most `limit`. If the sandbox cannot start with a
/// loopback, the check runs without one. With no `rights` it does not start at all.
///
/// `detected` says that the command is our own guess. A missing program then means that the check did not start, and
/// not that it failed.
pub async fn run(
    script: &str,
    detected: bool,
    folder: &Path,
    rights: Option<&Rights>,
    program: &Program,
    limit: Duration,
) -> CheckRun {
    let started = Instant::now();
    let mut rights = rights.cloned();
    let mut ended = run_in_sandbox(script, folder, rights.as_ref(), program, limit).await;
    if ended.is_err() && rights.as_ref().is_some_and(Rights::has_loopback) {
        rights = rights.as_ref().map(Rights::without_loopback);
        ended = run_in_sandbox(script, folder, rights.as_ref(), program, limit).await;
    }
    let (outcome, exit_code, output) = match ended {
        Err(why) => (CheckOutcome::NotStarted, None, why),
        Ok(RawRun { status: None, output }) => (CheckOutcome::TimedOut, None, output),
        Ok(RawRun { status: Some(status), output }) => match outcome(status.code(), &output, detected) {
            CheckOutcome::NotStarted => (CheckOutcome::NotStarted, None, not_installed(script)),
            outcome => (outcome, status.code(), output),
        },
    };
    let duration_ms = started.elapsed().as_millis() as u64;
    let output = test_report::plain(&output);
    let (tests, without_noise) = TestReport::read(&output);
    // A long output is masked before its last cut, since half of a credential would no longer be recognised.
    let output = if output.len() > MOST_KEPT {
        shortened(&secrets::redacted(&shortened(&without_noise, MOST_KEPT * 4)), MOST_KEPT)
    } else {
        output
    };
    let failed_in_sandbox = outcome == CheckOutcome::Failed && rights.as_ref().is_some_and(Rights::is_restricted);
    CheckRun {
        result: CheckResult {
            exit_code,
            duration_ms,
            ..CheckResult::new(secrets::redacted(script), detected, outcome)
        },
        speaks_of_a_refusal: failed_in_sandbox && speaks_of_a_refusal(&output),
        lacked_sockets: rights.as_ref().is_some_and(Rights::lacks_sockets),
        tests,
        output,
    }
}

/// A check that did start, before its output is read.
struct RawRun {
    /// How the check exited. `None` if it ran out of time.
    status: Option<ExitStatus>,
    output: String,
}

/// Runs a command once. The error is the reason, for the user, why it did not start.
async fn run_in_sandbox(
    text: &str,
    folder: &Path,
    rights: Option<&Rights>,
    program: &Program,
    limit: Duration,
) -> Result<RawRun, String> {
    const UNKNOWN_RIGHTS: &str =
        "the session's sandbox rights are unknown; --verify-unsandboxed runs checks without them";
    let could_not_start = |error: &dyn Display| format!("the check could not be started: {error}");
    let rights = rights.ok_or(UNKNOWN_RIGHTS)?;
    // The folder is removed when `scratch` is dropped, after the check has ended.
    let scratch;
    let text = if text.contains(SCRATCH) {
        scratch = tempfile::tempdir().map_err(|error| could_not_start(&error))?;
        let quoted =
            system::command_line([&*scratch.path().to_string_lossy()]).map_err(|error| could_not_start(&error))?;
        text.replace(SCRATCH, &quoted)
    } else {
        text.to_owned()
    };
    let script = ShellCommand { banner: BANNER, text: &text, variables: &variables(rights, program) };
    let mut command = rights.shell(program, folder, &script).ok_or(UNKNOWN_RIGHTS)?;
    let after_banner = |stdout: &[u8]| Some(String::from_utf8_lossy(stdout).strip_prefix(BANNER)?.trim().to_owned());
    match process::run_within(limit, &mut command, MOST_READ).await.map_err(|error| could_not_start(&error))? {
        TimedOutcome::OutOfTime(stdout) => {
            Ok(RawRun { status: None, output: after_banner(&stdout).unwrap_or_default() })
        }
        TimedOutcome::Finished(finished) => match after_banner(&finished.stdout) {
            Some(output) => Ok(RawRun { status: Some(finished.status), output }),
            None => Err(format!("the check did not start: {}", finished.complaint())),
        },
    }
}

/// The variables that every ecosystem's tools need, as `NAME=VALUE`. A check gets them all, since it may be a script
/// that runs any of those tools.
fn variables(rights: &Rights, program: &Program) -> Vec<String> {
    let caches = system::check_caches();
    // Anyone can make a folder of this name. Setting its mode proves that it is ours, since only the owner can.
    let has_caches = rights.is_restricted()
        && files::create_private_dir(&caches)
            .and_then(|()| files::set_mode(&caches, 0o700))
            .or_log("cannot make the checks' caches")
            .is_some();
    let assignment = |variable: &Variable| match variable {
        Variable::Set(name, value) => Some(format!("{name}={value}")),
        Variable::Extended(name, more) => {
            Some(format!("{name}={} {more}", program.environment.get(name).unwrap_or_default()))
        }
        Variable::Writable(name) => has_caches.then(|| format!("{name}={}", caches.join(name).display())),
        Variable::AtHome(name, folder) => {
            let folder = std::env::home_dir()?.join(folder);
            (has_caches && folder.is_dir()).then(|| format!("{name}={}", folder.display()))
        }
    };
    ECOSYSTEMS.iter().flat_map(|tools| tools.environment).filter_map(assignment).collect()
}

fn not_installed(command: &str) -> String {
    format!("a program that `{command}` needs is not installed, or not on the PATH; install it, or name another check")
}

fn speaks_of_a_refusal(output: &str) -> bool {
    let output = output.to_lowercase();
    // A single word has to match whole, so that `deepermatch` is not taken for EPERM.
    let has_word =
        |word: &str| output.split(|c: char| !c.is_alphanumeric() && c != '_').any(|candidate| candidate == word);
    REFUSALS.iter().any(|mark| if mark.contains(' ') { output.contains(mark) } else { has_word(mark) })
}

fn outcome(exit_code: Option<i32>, output: &str, detected: bool) -> CheckOutcome {
    match exit_code {
        Some(0) => CheckOutcome::Passed,
        // A detected command is our own guess, so a missing tool is not the work's failure.
        code if detected && (code == Some(system::COMMAND_NOT_FOUND) || output.contains("No module named pytest")) => {
            CheckOutcome::NotStarted
        }
        _ => CheckOutcome::Failed,
    }
}
