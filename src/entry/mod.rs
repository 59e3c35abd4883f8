//! The command line, start-up and exit. This is the only room that knows all the others, and its job is to connect
//! them.
//!
//! [`main`] has [`cli`] split our arguments from Codex's. What follows depends on whether they name a command of ours:
//!
//! - If they do, as in `route-codex undo`, [`run_command`] calls that command's function in [`commands`].
//! - If they do not, this is a run of Codex. Its [`flags`] are completed from the environment's [`variables`]. The
//!   flags, the [`config`], the project's rules and the way to Jev ([`jev_access`]) make up the user's
//!   [`Preferences`](preferences::Preferences). Those and what Codex says about its own setup make a
//!   [`Plan`](plan::Plan), and [`launch`] starts the proxy, the session and Codex from that plan.
//!
//! An error that reaches [`main`] is printed, and [`exit`] chooses the exit code for it. [`logging`] sets up the debug
//! log, and [`shadow`] estimates what Jev's choices under `--shadow` would have cost.

mod cli;
mod commands;
mod config;
mod exit;
mod flags;
mod jev_access;
mod launch;
mod logging;
mod plan;
mod preferences;
mod shadow;
mod variables;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};

use self::cli::{BenchCommand, Cli, Command, DeciderCommand};
use self::commands::{bench, completions, configure, control, diff, log, reports, setup, status, tune, undo};
use self::exit::Misconfigured;
use self::flags::RunFlags;
use self::launch::run;
use crate::codex::launch::binary::{PROBE_ANSWER, PROBE_FLAG};
use crate::platform::home::Home;
use crate::platform::{console, system};
use crate::proxy::channel;

/// Runs the program, and returns its exit code.
///
/// Codex and route-codex also start this binary for their own ends: as the Stop hook, as the footer's provider, in
/// place of a shell, and to probe whether a `codex` is really us. Those uses are recognised first, and bypass the
/// command line's parser.
pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let outcome = match arguments.as_slice() {
        [_, command, address, secret] if command == channel::HOOK_COMMAND => {
            channel::stop_hook(&address.to_string_lossy(), &secret.to_string_lossy()).map(|()| 0)
        }
        [_, command, address, secret] if command == channel::FOOTER_COMMAND => {
            channel::provide_footer(&address.to_string_lossy(), &secret.to_string_lossy()).map(|()| 0)
        }
        all if let Some(ended) = system::stand_in_for_shell(all) => ended.map_err(Into::into),
        all if all.contains(&PROBE_FLAG.into()) => console::out(format_args!("{PROBE_ANSWER}\n")).map(|()| 0),
        _ => dispatch(Cli::read(arguments)),
    };
    match outcome {
        Ok(code) => ExitCode::from(code),
        Err(error) => {
            console::say(format!("{error:#}"));
            ExitCode::from(exit::code_for(&error))
        }
    }
}

/// Starts the log and the async runtime, and runs either one of our commands or Codex. Returns the exit code.
fn dispatch(cli: Cli) -> Result<u8> {
    logging::start();
    // The runtime has one thread, because its work is mostly waiting, and a hand-over between threads would add to the
    // delay of every event.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match cli.command {
            Some(command) => run_command(command, cli.flags).await,
            None => run::run_codex(cli.flags, cli.codex_arguments).await,
        }
    });
    // Dropping the runtime would wait for its blocking tasks, and a DNS lookup among them may hang.
    runtime.shutdown_background();
    outcome
}

/// Runs one of our own commands, and returns its exit code.
async fn run_command(command: Command, flags: RunFlags) -> Result<u8> {
    if flags.max_usd.is_some() && matches!(command, Command::Prove(_) | Command::Bench(_)) {
        let advice = "`prove` has a limit of its own, and `bench compare` takes --budget";
        bail!(Misconfigured(anyhow!("--max-usd would not be kept: it is for `exec` and `review`; {advice}")));
    }
    let home = Home::locate;
    match command {
        Command::Log(arguments) => log::log(&home()?, arguments)?,
        Command::Diff(arguments) => diff::diff(&home()?, arguments).await?,
        Command::Undo(arguments) => undo::undo(&home()?, arguments).await?,
        Command::Redo(arguments) => undo::redo(&home()?, arguments)?,
        Command::Off => control::switch_off(&home()?)?,
        Command::On => control::switch_on(&home()?)?,
        Command::Pin { pair } => control::pin(&home()?, pair)?,
        Command::Unpin => control::unpin(&home()?)?,
        Command::Config(arguments) => configure::configure(&home()?, arguments)?,
        Command::Status(arguments) => status::status(flags, arguments).await?,
        Command::Setup(arguments) => setup::setup(&home()?, arguments).await?,
        Command::Tune(arguments) => tune::tune(&home()?, arguments).await?,
        Command::Report(arguments) => reports::report(&home()?, arguments)?,
        Command::Prove(arguments) => return bench::prove::prove(arguments).await,
        Command::Bench(BenchCommand::Replay(arguments)) => return bench::replay::replay(&home()?, arguments).await,
        Command::Bench(BenchCommand::Compare(arguments)) => return bench::compare::compare(&home()?, arguments).await,
        Command::Bench(BenchCommand::Tasks(arguments)) => bench::tasks::print(&home()?, arguments).await?,
        Command::Bench(BenchCommand::Starter) => bench::tasks::print_starter()?,
        Command::Completions { shell } => completions::print(shell)?,
        Command::Decider(DeciderCommand::Serve) => crate::decider::serve().await?,
    }
    Ok(0)
}
