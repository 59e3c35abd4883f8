//! The command line. Our flags come first; from the first argument that is not ours, all is Codex's.

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};

use super::commands::configure::ConfigArguments;
use super::commands::diff::DiffArguments;
use super::commands::evidence_cli::{Bench, CodexFlags, ProveArguments};
use super::commands::log::LogArguments;
use super::commands::reports::ReportArguments;
use super::commands::setup::SetupArguments;
use super::commands::tune::TuneArguments;
use super::commands::undo::{RedoArguments, UndoArguments};
use super::flags::{RunFlags, flag_width};
use crate::terms::{Effort, Family, NotAPair, Pair};

const HELP: &str = "\
Runs Codex on the cheapest model that will do, checks the work, and tells you
if it passed and what it cost.

Usage: route-codex [FLAGS] [CODEX ARGUMENTS...]   in place of `codex`
       route-codex COMMAND                        each has its own --help
  route-codex report spend                        what Codex has cost you
  route-codex setup                               once, to start routing
  route-codex --verify 'make test' exec 'fix it'  exits 3 if the work fails

Flags, before any of Codex's; or variables, as in ROUTE_CODEX_NO_VERIFY=1:
{options}

Commands:
  status, config     What a run would do now; get, set or unset a setting
  report             The last run; or ID, list, spend, summary, export, prune
  log, diff, undo    Recent tasks; what one changed; take it back, or redo it
  off, on            Stop and resume routing, also in running sessions
  pin MODEL, unpin   In the TUI, after `!`: hold it on one, such as sol/high
  bench, tune        Measure what routing saves; estimate it, for free
  prove, decider     Test switching models, in paid calls; share a Jev key
  completions SHELL  For tab completion. Codex's own help: route-codex -- --help
";

const DECIDER_HELP: &str = "\
Environment:
  OPENROUTER_API_KEY_FILE      A file with the key; or set TYPESAFE_API_KEY
  HOST, PORT                   127.0.0.1 and 8080
  JEV_MODE                     auto, or rules
  JEV_MODEL                    typesafe/jev-1.13
  DECIDER_AUTH_HEADER_NAME     With ..._VALUE: a header that callers must send

docs/decider.md has the rest.";

#[derive(Debug, Parser)]
#[command(name = "route-codex", bin_name = "route-codex", version, help_template = HELP, disable_help_subcommand = true)]
pub struct Cli {
    #[command(flatten)]
    pub flags: RunFlags,
    #[command(subcommand)]
    pub command: Option<Command>,
    #[arg(skip)]
    pub codex_arguments: Vec<OsString>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show what a run would do now, and why; makes no paid call
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Also show every model, setting and file in use
        #[arg(long, short)]
        verbose: bool,
        #[command(flatten)]
        codex: CodexFlags,
    },
    /// Get, set or unset a setting, for you or for this project
    Config(ConfigArguments),
    /// Store a key for Jev, or choose to do without; asks, or reads stdin
    Setup(SetupArguments),
    /// Recommend settings, and say whether routing pays; offline and free
    Tune(TuneArguments),
    /// Show what was chosen and why, whether it worked, and what it cost
    Report(ReportArguments),
    /// List this project's latest tasks
    Log(LogArguments),
    /// Print what a task changed, as a patch that `git apply` takes
    Diff(DiffArguments),
    /// Put back the files that a task changed; says what it will do, and asks
    Undo(UndoArguments),
    /// Take the last undo in this project back
    Redo(RedoArguments),
    /// Stop routing, also in running sessions
    Off,
    /// Resume routing
    On,
    /// Hold this TUI session on one model and effort; type it after a `!`
    Pin {
        /// Such as sol/high, or sol with the effort that Codex shows [default: the model that Codex shows]
        #[arg(value_name = "MODEL", value_parser = pair_or_family)]
        pair: Option<Pair>,
    },
    /// Resume routing in this TUI session; type it after a `!`
    Unpin,
    /// Test that your account can switch models; shows the price, and asks
    Prove(ProveArguments),
    /// Estimate or measure what routing saves
    #[command(subcommand)]
    Bench(Bench),
    /// Print completions for our arguments and Codex's
    Completions { shell: Shell },
    /// Serve Jev's choices to a team, from one key
    #[command(subcommand)]
    Decider(Decider),
}

#[derive(Debug, Subcommand)]
pub enum Decider {
    /// Serve POST /v1/decisions; the environment configures it
    #[command(after_help = DECIDER_HELP)]
    Serve,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    Powershell,
}

fn pair_or_family(text: &str) -> Result<Pair, NotAPair> {
    let family = text.trim().parse::<Family>();
    family.map_or_else(|_| Pair::typed(text), |family| Ok(Pair::new(family.to_string(), Effort::Unstated)))
}

impl Cli {
    /// Exits, as clap does, on a bad command line and after help.
    pub fn read(mut arguments: Vec<OsString>) -> Self {
        let mut ours = 1;
        while let Some(width) = arguments.get(ours).and_then(|argument| flag_width(&argument.to_string_lossy())) {
            ours += width;
        }
        let ours = ours.min(arguments.len());
        let is_ours = |word: &OsString| Self::command().find_subcommand(word).is_some();
        // `help exec` and the like stay Codex's.
        if arguments.get(ours).is_some_and(|word| word == "help") && arguments.get(ours + 1).is_none_or(is_ours) {
            arguments.remove(ours);
            arguments.push("--help".into());
            return Self::parse_from(arguments);
        }
        if arguments.get(ours).is_some_and(is_ours) {
            return Self::parse_from(arguments);
        }
        let mut codex_arguments = arguments.split_off(ours);
        if codex_arguments.first().is_some_and(|first| first == "--") {
            codex_arguments.remove(0);
        }
        Self { codex_arguments, ..Self::parse_from(arguments) }
    }
}
