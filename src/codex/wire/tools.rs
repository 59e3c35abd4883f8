//! Reads a tool call's names and status from facts of the protocol, never from the text that a command
//! printed.
//!
//! In code mode the model calls one tool, `exec`, with a script that calls the real ones. The names then come from the
//! script's code, and an exit code is on the wire only if the script prints the command's result.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::platform::text::pattern;
use crate::terms::PATCH_TOOL;
use crate::terms::protocol::ToolStatus;

/// The code-mode tool, whose input is a script that calls the real ones.
const SCRIPT_TOOL: &str = "exec";

/// Matches a call `tools.NAME(` in a script, and captures the name. Strings and comments are matched too, so that a
/// call spelled inside one is passed over.
static CALL_IN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?sx) "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' | `(?:[^`\\]|\\.)*` | //[^\n]* | /\*.*?\*/
           | (?-u:\b) tools\.([A-Za-z_][A-Za-z0-9_]*) \(
        "#,
    )
});

/// The names of the tools that a script calls, once for each call that it spells out.
pub fn called_by(script: &str) -> impl Iterator<Item = &str> {
    CALL_IN_SCRIPT.captures_iter(script).filter_map(|token| Some(token.get(1)?.as_str()))
}

/// The tools that a call of the tool `name` uses, and the status that the wire will probably show if all goes well.
/// `script` is the call's input.
pub fn names_and_likely_status(name: &str, script: &str) -> (Vec<String>, ToolStatus) {
    let mut names: Vec<String> = Vec::new();
    if name == SCRIPT_TOOL {
        names.extend(called_by(script).map(String::from));
        names.dedup();
    }
    if names.is_empty() {
        names.push(name.to_owned());
    }
    let runs_a_command = names.iter().any(|tool| matches!(tool.as_str(), "exec_command" | "write_stdin" | "shell"));
    // A script that prints only `.output` hides the exit code.
    let shows_exit_code = (runs_a_command && !script.contains(".output")) || name == PATCH_TOOL;
    (names, if shows_exit_code { ToolStatus::Completed } else { ToolStatus::Unknown })
}

/// Whether Codex's log says how a call of this tool fared.
pub fn is_logged(name: &str) -> bool {
    matches!(name, "exec_command" | "shell" | PATCH_TOOL)
}

/// A call of `spawn_agent`, which starts a sub-agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Spawn {
    /// The name that the parent gives the sub-agent, by which the sub-agent's requests are recognised.
    pub task_name: String,
    /// Whether the call names a model, an effort or a role.
    pub is_specific: bool,
}

impl Spawn {
    /// Reads the call's arguments, which are JSON.
    pub fn parse(arguments: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct SpawnArguments {
            task_name: String,
            model: Option<String>,
            reasoning_effort: Option<String>,
            agent_type: Option<String>,
        }

        let SpawnArguments { task_name, model, reasoning_effort, agent_type } = serde_json::from_str(arguments).ok()?;
        let mut wishes = [model, reasoning_effort, agent_type].into_iter().flatten();
        Some(Self { task_name, is_specific: wishes.any(|wish| !matches!(wish.trim(), "" | "default")) })
    }
}

/// The sub-agent that a call of `interrupt_agent` names: by its path, its name or its thread.
pub fn interrupt_target(arguments: &str) -> Option<Box<str>> {
    #[derive(Deserialize)]
    struct InterruptArguments {
        target: Box<str>,
    }

    serde_json::from_str(arguments).ok().map(|InterruptArguments { target }| target)
}

/// How a tool call fared, by the texts of its output. It has failed if its script did, or if any exit code is not zero.
/// With no exit code, the status is unknown.
pub fn status(output: &[&str]) -> ToolStatus {
    let Some((first, printed)) = output.split_first() else { return ToolStatus::Unknown };
    if first.starts_with("Script failed") {
        return ToolStatus::Failed;
    }
    let exit_codes = if first.starts_with("Script completed") {
        exit_codes_in_results(printed)
    } else {
        exit_codes_in_header(first)
    };
    match exit_codes.as_slice() {
        [] => ToolStatus::Unknown,
        codes if codes.iter().all(|&code| code == 0) => ToolStatus::Completed,
        _ => ToolStatus::Failed,
    }
}

/// The exit codes of the commands whose whole results a script printed, each as a JSON object.
fn exit_codes_in_results(printed: &[&str]) -> Vec<i64> {
    #[derive(Deserialize)]
    struct CommandResult {
        exit_code: i64,
    }

    let objects = printed.iter().filter(|text| text.starts_with('{'));
    objects.filter_map(|text| serde_json::from_str(text).ok()).map(|CommandResult { exit_code }| exit_code).collect()
}

/// The exit codes in the lines that Codex puts before the output of a tool that was called directly.
fn exit_codes_in_header(output: &str) -> Vec<i64> {
    let header = output.lines().take(5).take_while(|line| *line != "Output:");
    let codes =
        header.filter_map(|line| line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: ")));
    codes.filter_map(|code| code.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_from_code_and_never_from_arguments() {
        let script = r#"// tools.a(
            await tools.apply_patch("+ tools.private_name(\"x\")"); tools.exec_command({cmd: `tools.b(`})"#;
        assert_eq!(names_and_likely_status("exec", script).0, [PATCH_TOOL, "exec_command"]);
        assert_eq!(names_and_likely_status("exec", "1 + 1").0, ["exec"]);
        assert_eq!(names_and_likely_status(PATCH_TOOL, "tools.c(").0, [PATCH_TOOL]);
    }

    #[test]
    fn status_needs_a_structured_exit_code() {
        const DONE: &str = "Script completed\nWall time 0.1 seconds\nOutput:\n";
        let cases: [(&[&str], _); 8] = [
            (&[DONE, r#"{"exit_code":0,"output":"error: failed"}"#], ToolStatus::Completed),
            (&[DONE, r#"{"exit_code":0}"#, r#"{"exit_code":3}"#], ToolStatus::Failed),
            (&[DONE, "Exit code: 1"], ToolStatus::Unknown),
            (&[DONE, "{}"], ToolStatus::Unknown),
            (&["Script failed\nWall time 0.0 seconds"], ToolStatus::Failed),
            (&["Script running with cell ID 1"], ToolStatus::Unknown),
            (&["Chunk ID: 1\nWall time: 0s\nProcess exited with code 2\nOutput:\n"], ToolStatus::Failed),
            (&["Wall time: 0s\nOutput:\nExit code: 0"], ToolStatus::Unknown),
        ];
        for (output, expected) in cases {
            assert_eq!(status(output), expected, "{output:?}");
        }
    }
}
