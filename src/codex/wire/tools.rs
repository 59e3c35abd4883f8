//! A tool's name and status, read from protocol facts and never from what it printed.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::platform::text::pattern;
use crate::terms::protocol::ToolStatus;

/// The code-mode tool, whose input is a script that calls the real ones.
const SCRIPT_TOOL: &str = "exec";

/// Strings and comments are matched too, so that a call spelled inside an argument is passed over.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?sx) "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' | `(?:[^`\\]|\\.)*` | //[^\n]* | /\*.*?\*/
           | (?-u:\b) tools\.([A-Za-z_][A-Za-z0-9_]*) \(
        "#,
    )
});

/// Once for each call that a script spells out.
pub fn called_by(script: &str) -> impl Iterator<Item = &str> {
    TOKENS.captures_iter(script).filter_map(|token| Some(token.get(1)?.as_str()))
}

/// The tools that a call uses, and the status that it will probably have if all goes well.
pub fn called(name: &str, script: &str) -> (Vec<String>, ToolStatus) {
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
    let shows_exit_code = (runs_a_command && !script.contains(".output")) || name == "apply_patch";
    (names, if shows_exit_code { ToolStatus::Completed } else { ToolStatus::Unknown })
}

/// Whether Codex's log says how this tool fared.
pub fn is_logged(name: &str) -> bool {
    matches!(name, "exec_command" | "shell" | "apply_patch")
}

/// A call that starts a sub-agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Spawn {
    pub task_name: String,
    /// Whether it names a model, an effort or a role.
    pub is_specific: bool,
}

impl Spawn {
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

pub fn status(output: &[&str]) -> ToolStatus {
    #[derive(Deserialize)]
    struct CommandResult {
        exit_code: i64,
    }

    let Some((first, printed)) = output.split_first() else { return ToolStatus::Unknown };
    let exit_codes: Vec<i64> = if first.starts_with("Script failed") {
        return ToolStatus::Failed;
    } else if first.starts_with("Script completed") {
        let objects = printed.iter().filter(|text| text.starts_with('{'));
        objects
            .filter_map(|text| serde_json::from_str(text).ok())
            .map(|CommandResult { exit_code }| exit_code)
            .collect()
    } else {
        let header = first.lines().take(5).take_while(|line| *line != "Output:");
        let code = |line: &str| {
            line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))?.parse().ok()
        };
        header.filter_map(code).collect()
    };
    match exit_codes.as_slice() {
        [] => ToolStatus::Unknown,
        codes if codes.iter().all(|&code| code == 0) => ToolStatus::Completed,
        _ => ToolStatus::Failed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_from_code_and_never_from_arguments() {
        let script = r#"// tools.a(
            await tools.apply_patch("+ tools.private_name(\"x\")"); tools.exec_command({cmd: `tools.b(`})"#;
        assert_eq!(called("exec", script).0, ["apply_patch", "exec_command"]);
        assert_eq!(called("exec", "1 + 1").0, ["exec"]);
        assert_eq!(called("apply_patch", "tools.c(").0, ["apply_patch"]);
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
