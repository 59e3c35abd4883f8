//! A check is a command that examines the work. This file has the [`Check`] as it is configured or detected, and the
//! [`CheckResult`] that is recorded of running it.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use strum::EnumIter;

/// A shell command that has to exit 0 for the work to pass.
///
/// A config file gives a check as a string, or as `{ run = COMMAND, paths = [...] }`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Check {
    /// The command, as the shell gets it.
    pub run: String,
    /// The files and folders that the check is for. If there are any, it runs only when something under one of them
    /// changed.
    pub paths: Vec<PathBuf>,
    /// The folder in which the check runs, and from which its `paths` start, such as the folder of the
    /// `.route-codex.toml` that names it. With `None`, it runs in the task's folder, and its paths start from the
    /// project's root.
    pub folder: Option<PathBuf>,
    pub origin: CheckOrigin,
    /// The extensions of the source files that a detected check tests. Empty for any other check. If the check cannot
    /// start but another ran, it is left out of the verdict unless such a file changed.
    pub sources: &'static [&'static str],
    /// Whether this is the detected check of one package below the project's root. Its command starts at the root, and
    /// changes into the package's folder.
    pub is_of_a_package: bool,
}

impl Check {
    /// Whether we found this check ourselves, as the usual tests of the project or of one of its packages.
    pub fn is_detected(&self) -> bool {
        self.origin == CheckOrigin::Detected
    }

    /// Whether this check came from `--verify`. Such a check is part of the request, so it has to pass even if it
    /// failed before the task.
    pub fn is_part_of_the_request(&self) -> bool {
        self.origin == CheckOrigin::Flag
    }

    /// The check's own [`folder`](Self::folder), or `default` if it has none.
    pub fn folder_or<'a>(&'a self, default: &'a Path) -> &'a Path {
        self.folder.as_deref().unwrap_or(default)
    }
}

impl From<&str> for Check {
    fn from(command: &str) -> Self {
        Self { run: command.trim().to_owned(), ..Self::default() }
    }
}

impl<'de> Deserialize<'de> for Check {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            run: String,
            #[serde(default)]
            paths: Vec<String>,
        }

        struct CommandOrTable;

        impl<'de> Visitor<'de> for CommandOrTable {
            type Value = Check;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(r#"a command, or { run = "COMMAND", paths = ["FOLDER"] }"#)
            }

            fn visit_str<E: Error>(self, command: &str) -> Result<Check, E> {
                // An empty command would pass, and so count as evidence.
                if command.trim().is_empty() { Err(E::custom("a check needs a command")) } else { Ok(command.into()) }
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Check, A::Error> {
                let Table { run, paths } = Table::deserialize(MapAccessDeserializer::new(table))?;
                let leads_out = |path: &str| path.trim().split(['/', '\\']).any(|name| name == "..");
                if paths.iter().any(|path| path.contains('*') || leads_out(path)) {
                    return Err(A::Error::custom("paths are files or folders inside the project, not patterns"));
                }
                Ok(Check { paths: paths.iter().map(|path| path.trim().into()).collect(), ..self.visit_str(&run)? })
            }
        }

        source.deserialize_any(CommandOrTable)
    }
}

/// Where a [`Check`] came from, which decides how a failure of it may be excused.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CheckOrigin {
    /// The check is from `--verify`, and so part of the request.
    Flag,
    /// The check is from a config file, and applies to every task.
    #[default]
    Config,
    /// The check is a project's usual test command, which we found ourselves.
    Detected,
}

/// The setting `verify.detect`: in which ways of running Codex we find and run a project's usual tests, when the user
/// has named no check.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Detection {
    /// The tests run under `exec` and `review`, and in a trusted project also in the TUI and under an app-server.
    #[default]
    InEveryClient,
    /// The tests run only under `exec` and `review`.
    OnlyInExec,
    Off,
}

/// The stored result of one check. It never holds the check's output, because tool output is not stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// The command, with any credential masked.
    pub command: String,
    /// Whether the command is the project's usual one, and not one that the user gave.
    pub detected: bool,
    pub outcome: CheckOutcome,
    /// The exit code. `None` if the check did not start, timed out or was killed by a signal.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// Whether the work changed a script that the command runs.
    #[serde(default)]
    pub rewritten: bool,
    /// How a failed check fared on the task's starting files. `None` if it did not fail, or if it came from `--verify`
    /// and so counts either way.
    pub at_start: Option<AtStart>,
    /// How the check came to pass, if not by one plain run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
}

impl CheckResult {
    /// A result with only its outcome filled in.
    pub fn new(command: String, detected: bool, outcome: CheckOutcome) -> Self {
        Self {
            command,
            detected,
            outcome,
            exit_code: None,
            duration_ms: 0,
            rewritten: false,
            at_start: None,
            repeat: None,
        }
    }

    /// The result in words that follow the command, such as "failed with exit 1". The user, the judge and the agent all
    /// read these.
    pub fn evidence(&self) -> String {
        let code = self.exit_code.map_or("a signal".into(), |code| format!("exit {code}"));
        match self.outcome {
            CheckOutcome::Passed if self.rewritten => "passed, after the work changed what it runs".into(),
            CheckOutcome::Passed => match self.repeat {
                None => "passed".into(),
                Some(Repeat::SecondRun) => "passed on a second run, so a test is flaky".into(),
                Some(Repeat::Reused) => "passed earlier, on the same files".into(),
            },
            CheckOutcome::Failed if self.at_start == Some(AtStart::FailedAlike) => {
                format!("failed with {code}, as it did before the task")
            }
            CheckOutcome::Failed => format!("failed with {code}"),
            CheckOutcome::Blocked => format!(
                "failed with {code}, blocked by the sandbox; allow it with --verify-network \
                 or --verify-unsandboxed"
            ),
            CheckOutcome::TimedOut => "did not finish in time".into(),
            CheckOutcome::NotStarted => "could not be started".into(),
        }
    }
}

/// How a check came to pass, when that took two runs or none instead of the usual one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    /// The check failed at first, and passed when it was run again.
    SecondRun,
    /// The check had passed on these very files, and was not run again.
    Reused,
}

/// How a check that fails now fares on the files that the task started with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AtStart {
    /// The check passed at the start.
    Passed,
    /// Every test that fails now failed at the start, and no fewer tests ran. If no test is named, the check printed at
    /// the start all that it prints now.
    FailedAlike,
    /// The check failed at the start too, but not for every test that fails now.
    #[serde(rename = "failed_less")]
    HadFewerFailures,
    /// The check failed at the start too, but the two failures cannot be shown to be the same: no test is named and the
    /// outputs differ or are in doubt, or fewer tests run now.
    FailedOtherwise,
    /// The check could not be tried on the starting files, or that run shows nothing.
    Unknown,
}

/// How one run of a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckOutcome {
    Passed,
    Failed,
    /// The check failed with output that reads like a refusal by the sandbox, and the judge blamed the environment.
    Blocked,
    TimedOut,
    /// The sandbox or the shell could not start, or a program that the check needs is not installed.
    NotStarted,
}

impl CheckOutcome {
    /// Whether the check ran to its end and did not pass.
    pub fn has_failed(self) -> bool {
        matches!(self, Self::Failed | Self::Blocked)
    }

    /// Whether the check ran to its end, whatever the result.
    pub fn ran(self) -> bool {
        !matches!(self, Self::TimedOut | Self::NotStarted)
    }
}

/// For each check of an attempt, a few lines of output that show why it failed or timed out, masked and printable. They
/// quote its first new failures, or else the end of its output.
///
/// This is tool output, which is shown but never stored or logged, so the type has neither `Serialize` nor `Debug`.
#[derive(Clone, Default)]
pub struct LastLines(Vec<Vec<String>>);

impl LastLines {
    /// The lines of the check at this index in its attempt. A check that passed has none.
    pub fn of_check(&self, index: usize) -> &[String] {
        self.0.get(index).map_or(&[], Vec::as_slice)
    }
}

impl FromIterator<Vec<String>> for LastLines {
    fn from_iter<Checks: IntoIterator<Item = Vec<String>>>(checks: Checks) -> Self {
        Self(checks.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checks_paths_may_have_dots_in_a_name_but_may_not_lead_out() {
        let is_taken = |path| Check::deserialize(serde_json::json!({"run": "true", "paths": [path]})).is_ok();
        assert!(is_taken("app/[...slug]"));
        for refused in ["..", " ../other", "app/../..", "src/*.rs"] {
            assert!(!is_taken(refused), "{refused}");
        }
    }
}
