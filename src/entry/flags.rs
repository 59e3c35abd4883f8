//! The flags that steer a run of Codex, and how to tell them from Codex's own.
//!
//! The doc comment of each field is its line in `--help`, the man page and the reference. A new flag also needs its
//! variable, in [`variables`](super::variables).

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use crate::routing::policy::Planner;
use crate::terms::Usd;

/// Our flags for one run of Codex, which come before any of Codex's arguments.
#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct RunFlags {
    /// Stay on your model, unjudged; still keep records
    #[arg(long)]
    pub off: bool,
    /// Stay on your model; record what Jev would choose
    #[arg(long)]
    pub shadow: bool,
    /// Route even though -m names a model
    #[arg(long)]
    pub route: bool,
    /// Plan on this model, or `host`; Luna finishes
    #[arg(long, value_name = "PAIR", value_parser = Planner::typed)]
    pub planner: Option<Planner>,
    /// Check each task with this command; repeatable
    #[arg(long, value_name = "CMD", value_parser = check_command)]
    pub verify: Vec<String>,
    /// Let checks use the network
    #[arg(long)]
    pub verify_network: bool,
    /// Run checks outside Codex's sandbox
    #[arg(long)]
    pub verify_unsandboxed: bool,
    /// Run no checks and no judge
    #[arg(long, conflicts_with_all = ["verify", "require_pass"])]
    pub no_verify: bool,
    /// Exit 3 unless the verdict is PASS
    #[arg(long)]
    pub require_pass: bool,
    /// Make no call past this cost, and exit 4
    #[arg(long, value_name = "DOLLARS", value_parser = Usd::typed)]
    pub max_usd: Option<Usd>,
    /// Write this run's report to a file
    #[arg(long, value_name = "FILE")]
    pub report_json: Option<PathBuf>,
    /// Append each turn's verdict and cost, as JSON
    #[arg(long, value_name = "FILE")]
    pub turn_log: Option<PathBuf>,
    /// Add the same to exec --json or app-server output
    #[arg(long)]
    pub turn_events: bool,
}

impl RunFlags {
    /// Whether the user has asked for verification outright, so that a run without it must not exit with 0.
    pub fn demands_verification(&self) -> bool {
        self.require_pass || !self.verify.is_empty()
    }
}

/// Codex's own flags, for a command that has to know which profile or provider is meant.
#[derive(Debug, Args)]
pub struct CodexFlags {
    /// Flags for Codex, such as -p PROFILE
    #[arg(last = true, value_name = "CODEX FLAGS")]
    pub arguments: Vec<OsString>,
}

/// Whether an argument is one of the [`RunFlags`], or asks for our help or version.
pub fn is_our_flag(flag: &str) -> bool {
    flag_width(flag).is_some()
}

/// How many arguments one of our flags takes up: two if its value follows separately, and otherwise one. `None` if the
/// argument is not a flag of ours.
pub fn flag_width(argument: &str) -> Option<usize> {
    if matches!(argument, "-h" | "--help" | "-V" | "--version") {
        return Some(1);
    }
    let name = argument.strip_prefix("--")?.split('=').next()?;
    let flags = RunFlags::augment_args(clap::Command::new(""));
    let flag = flags.get_arguments().find(|flag| flag.get_long() == Some(name))?;
    let value_follows = flag.get_action().takes_values() && !argument.contains('=');
    Some(if value_follows { 2 } else { 1 })
}

/// Parses the value of `--verify`.
fn check_command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("an empty command would always pass") } else { Ok(text.to_owned()) }
}
