//! The case that route-codex puts before the judge, as the stand-in for OpenAI receives it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// All that the judge is told of one task.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct JudgeCase {
    pub request: String,
    /// The agent's earlier message that the request approves.
    pub proposal: Option<String>,
    pub changed_files: Vec<String>,
    pub diff: String,
    pub not_shown_as_a_change: Vec<UnshownPath>,
    pub moved_refs: Vec<MovedRef>,
    pub commands: Vec<ShownCommand>,
    pub checks: Vec<ShownCheck>,
}

/// A path that changed, and is named to the judge without its content.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct UnshownPath {
    pub path: PathBuf,
    pub why: String,
}

/// A git ref that the task created, moved or deleted.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct MovedRef {
    #[serde(rename = "ref")]
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// A command that the agent ran.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ShownCommand {
    pub command: String,
    pub exit_code: Option<i32>,
}

/// A check, as the judge sees it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ShownCheck {
    pub output: String,
    pub failing_tests: Vec<String>,
    /// The files of the check's own that the task changed.
    pub rewritten_files: Vec<String>,
    pub before_the_change: Option<EarlierResult>,
}

/// What a check printed on the files as they were when the task began.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct EarlierResult {
    pub output: String,
}
