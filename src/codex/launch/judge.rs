//! A `codex exec` that nothing in a repository can instruct, and that can change nothing.

use std::path::Path;

use anyhow::Result;
use tokio::process::Command;
use toml::Value;

use super::arguments::Invocation;
use super::discovery::Discovery;
use super::overrides::Override;
use super::program::Program;
use crate::terms::Pair;

const UNWANTED_FEATURES: [&str; 8] =
    ["hooks", "image_generation", "goals", "view_image", "sleep_tool", "apps", "plugins", "memories"];

pub struct Detached<'a> {
    pub program: &'a Program,
    pub discovery: &'a Discovery,
    /// The user's own command line, for its provider and profile.
    pub invocation: &'a Invocation,
    pub proxy_url: &'a str,
    pub pair: &'a Pair,
    pub empty_folder: &'a Path,
    pub instructions: &'a Path,
    pub schema: &'a Path,
}

impl Detached<'_> {
    /// The command takes its prompt on stdin, and prints its answer on stdout.
    pub fn command(&self) -> Result<Command> {
        let theirs = self.invocation.overrides.iter().filter(|given| !given.key.starts_with("hooks"));
        let mut overrides: Vec<Override> = theirs.cloned().collect();
        overrides.extend([
            self.discovery.upstream.redirect(self.proxy_url),
            Override::new("approval_policy", "never"),
            Override::new("model_instructions_file", &*self.instructions.to_string_lossy()),
            Override::new("developer_instructions", ""),
            Override::new("project_doc_max_bytes", 0),
            Override::new("skills.include_instructions", false),
            Override::new("include_permissions_instructions", false),
            Override::new("include_environment_context", false),
            Override::new("agents.enabled", false),
            Override::new("web_search", "disabled"),
            Override::new("notify", Vec::<Value>::new()),
        ]);
        let effort = Option::<String>::from(self.pair.effort.clone());
        overrides.extend(effort.map(|effort| Override::new("model_reasoning_effort", effort)));
        let servers = self.discovery.mcp_servers.iter();
        overrides.extend(servers.map(|name| Override::named("mcp_servers", name, "enabled", false)));
        overrides.extend(UNWANTED_FEATURES.map(|feature| Override::new(&format!("features.{feature}"), false)));

        let mut command = self.program.command_for_loopback()?;
        command.current_dir(self.empty_folder);
        command.args(["exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", "-m", &self.pair.model]);
        command.args(overrides.iter().flat_map(Override::arguments)).arg("--output-schema").arg(self.schema);
        command.args(self.invocation.profile.iter().flat_map(|name| ["-p", name]));
        command.args(self.invocation.has("--ignore-user-config").then_some("--ignore-user-config")).arg("-");
        Ok(command)
    }
}
