//! Builds the `codex exec` in which a model judges work. Nothing in a repository can instruct that run, and
//! it can change nothing.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use tokio::process::Command;

use super::arguments::Invocation;
use super::discovery::Discovery;
use super::overrides::Override;
use super::program::Program;
use super::sealed;
use crate::terms::Pair;

/// The features that are turned off for a judge, besides those that are off in every sealed run.
const UNWANTED_FEATURES: [&str; 4] = ["hooks", "goals", "view_image", "sleep_tool"];

/// A read-only, ephemeral `codex exec` that follows our instructions, and is not given a repository's AGENTS.md, skills
/// or developer instructions.
pub struct JudgeRun<'a> {
    pub discovery: &'a Discovery,
    /// The model and the effort that judge.
    pub pair: &'a Pair,
    /// The file whose text replaces Codex's own instructions to the model.
    pub instructions: &'a Path,
    /// The file with the JSON Schema that the answer has to follow.
    pub schema: &'a Path,
}

impl JudgeRun<'_> {
    /// The command for the run, which calls the model through the proxy. It takes its prompt on stdin, and prints its
    /// answer on stdout. `invocation` is the user's own, and supplies the provider and the profile.
    pub fn command(&self, program: &Program, invocation: &Invocation, proxy_url: &str) -> Result<Command> {
        let users_own = invocation.overrides.iter().filter(|given| !given.key.starts_with("hooks"));
        let mut overrides: Vec<Override> = users_own.cloned().collect();
        overrides.push(self.discovery.upstream.redirect(proxy_url));
        overrides.extend(self.overrides());
        let mut command = program.command_for_loopback()?;
        command.args(["exec", "--skip-git-repo-check"]).args(self.exec_arguments());
        command.args(overrides.iter().flat_map(Override::arguments));
        command.args(invocation.profile.iter().flat_map(|name| ["-p", name]));
        if invocation.has("--ignore-user-config") {
            command.arg("--ignore-user-config");
        }
        command.arg("-");
        Ok(command)
    }

    /// The settings that seal the run, keep the repository's instructions from it, and set its effort.
    pub fn overrides(&self) -> Vec<Override> {
        let mut overrides = sealed::disable_outside_access(self.discovery);
        overrides.extend([
            Override::new("model_instructions_file", &*self.instructions.to_string_lossy()),
            Override::new("developer_instructions", ""),
            Override::new("project_doc_max_bytes", 0),
            Override::new("skills.include_instructions", false),
            Override::new("include_permissions_instructions", false),
            Override::new("include_environment_context", false),
            Override::new("agents.enabled", false),
        ]);
        overrides.extend(Override::effort_of(self.pair));
        overrides.extend(UNWANTED_FEATURES.map(|feature| Override::new(&format!("features.{feature}"), false)));
        overrides
    }

    /// The arguments that follow `exec`.
    pub fn exec_arguments(&self) -> Vec<OsString> {
        let words = ["--ephemeral", "-s", "read-only", "-m", &self.pair.model, "--output-schema"];
        words.into_iter().map(Into::into).chain([self.schema.into()]).collect()
    }
}
