//! A `codex exec` that nothing in a repository can instruct, and that can change nothing.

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

const UNWANTED_FEATURES: [&str; 4] = ["hooks", "goals", "view_image", "sleep_tool"];

pub struct Detached<'a> {
    pub discovery: &'a Discovery,
    pub pair: &'a Pair,
    pub instructions: &'a Path,
    pub schema: &'a Path,
}

impl Detached<'_> {
    /// The command takes its prompt on stdin, and prints its answer on stdout. The invocation is the user's own,
    /// for its provider and profile.
    pub fn command(&self, program: &Program, invocation: &Invocation, proxy_url: &str) -> Result<Command> {
        let theirs = invocation.overrides.iter().filter(|given| !given.key.starts_with("hooks"));
        let mut overrides: Vec<Override> = theirs.cloned().collect();
        overrides.push(self.discovery.upstream.redirect(proxy_url));
        overrides.extend(self.overrides());
        let mut command = program.command_for_loopback()?;
        command.args(["exec", "--skip-git-repo-check"]).args(self.exec_arguments());
        command.args(overrides.iter().flat_map(Override::arguments));
        command.args(invocation.profile.iter().flat_map(|name| ["-p", name]));
        command.args(invocation.has("--ignore-user-config").then_some("--ignore-user-config")).arg("-");
        Ok(command)
    }

    pub fn overrides(&self) -> Vec<Override> {
        let mut overrides = sealed::without_other_reach(self.discovery);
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

    pub fn exec_arguments(&self) -> Vec<OsString> {
        let words = ["--ephemeral", "-s", "read-only", "-m", &self.pair.model, "--output-schema"];
        words.into_iter().map(Into::into).chain([self.schema.into()]).collect()
    }
}
