//! Parses the command line. Our flags come first; from the first argument that is not ours, everything is Codex's.
//!
//! The doc comments on the variants of a subcommand enum, and on the fields of its arguments, are the text of `--help`
//! and of the man page. Each command's arguments are declared beside its code, in [`commands`](super::commands).

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};

use super::commands::bench::compare::CompareArguments;
use super::commands::bench::prove::ProveArguments;
use super::commands::bench::replay::ReplayArguments;
use super::commands::bench::tasks::TasksArguments;
use super::commands::configure::ConfigArguments;
use super::commands::diff::DiffArguments;
use super::commands::log::LogArguments;
use super::commands::reports::ReportArguments;
use super::commands::setup::SetupArguments;
use super::commands::status::StatusArguments;
use super::commands::tune::TuneArguments;
use super::commands::undo::{RedoArguments, UndoArguments};
use super::flags::{RunFlags, flag_width};
use crate::terms::{Effort, Family, NotAPair, Pair};

/// The template of the top-level help. Its list of commands is written out, to fit one screen, so a new command needs a
/// place in it.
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

/// The parsed command line: our flags, and then either a command of ours or Codex's arguments.
#[derive(Debug, Parser)]
#[command(name = "route-codex", bin_name = "route-codex", version, help_template = HELP, disable_help_subcommand = true)]
pub struct Cli {
    #[command(flatten)]
    pub flags: RunFlags,
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The arguments to pass on to Codex. Empty if there is a command of ours.
    #[arg(skip)]
    pub codex_arguments: Vec<OsString>,
}

impl Cli {
    /// Parses the process's arguments, of which the first is the program's name. Exits, as clap does, on a bad command
    /// line and after printing help.
    pub fn read(mut arguments: Vec<OsString>) -> Self {
        let end = end_of_our_flags(&arguments);
        let is_our_command = |word: &OsString| Self::command().find_subcommand(word).is_some();
        let asks_for_help = arguments.get(end).is_some_and(|word| word == "help");
        // `help` and `help undo` are ours, but `help exec` and the like stay Codex's.
        if asks_for_help && arguments.get(end + 1).is_none_or(is_our_command) {
            arguments.remove(end);
            arguments.push("--help".into());
            return Self::parse_from(arguments);
        }
        if arguments.get(end).is_some_and(is_our_command) {
            return Self::parse_from(arguments);
        }
        let mut codex_arguments = arguments.split_off(end);
        if codex_arguments.first().is_some_and(|first| first == "--") {
            codex_arguments.remove(0);
        }
        Self { codex_arguments, ..Self::parse_from(arguments) }
    }
}

/// The commands that route-codex runs itself. Any other word is Codex's.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show what a run would do now, and why; makes no paid call
    Status(StatusArguments),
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
    Bench(BenchCommand),
    /// Print completions for our arguments and Codex's
    Completions { shell: Shell },
    /// Serve Jev's choices to a team, from one key
    #[command(subcommand)]
    Decider(DeciderCommand),
}

/// The subcommands of `bench`.
#[derive(Debug, Subcommand)]
pub enum BenchCommand {
    /// Estimate what past sessions would have cost on other routes; offline
    Replay(ReplayArguments),
    /// Measure routing against sol/low, on your past requests or on a file of tasks
    Compare(CompareArguments),
    /// Print tasks for `bench compare`: six small ones, or a draft from your own work
    Tasks(TasksArguments),
    /// The same as `bench tasks`
    #[command(hide = true)]
    Starter,
}

/// The subcommands of `decider`.
#[derive(Debug, Subcommand)]
pub enum DeciderCommand {
    /// Serve POST /v1/decisions; the environment configures it
    #[command(after_help = DECIDER_HELP)]
    Serve,
}

/// A shell that `completions` can write a script for.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    Powershell,
}

/// The index of the first argument after the program's name and our own flags.
fn end_of_our_flags(arguments: &[OsString]) -> usize {
    let mut end = 1;
    while let Some(width) = arguments.get(end).and_then(|argument| flag_width(&argument.to_string_lossy())) {
        end += width;
    }
    end.min(arguments.len())
}

/// Parses the argument of `pin`: a pair such as `sol/high`, or a bare family, whose effort is left unstated.
fn pair_or_family(text: &str) -> Result<Pair, NotAPair> {
    match text.trim().parse::<Family>() {
        Ok(family) => Ok(Pair::new(family.to_string(), Effort::Unstated)),
        Err(_) => Pair::typed(text),
    }
}
