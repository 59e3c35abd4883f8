//! The command line, start-up and exit. The only room that knows all the others.
//!
//! [`cli`] parts our arguments from Codex's. A [`plan`] is made from the [`config`], the [`flags`] and what Codex says of
//! itself. [`launch`] wires a run from that plan, and each of our own [`commands`] is a file of its own.

mod cli;
mod commands;
mod config;
mod flags;
mod jev_access;
mod launch;
mod logging;
mod plan;
mod shadow;
mod variables;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use self::cli::{Cli, Command, Decider};
use self::commands::evidence_cli::Bench;
use self::commands::{comparison, completions, configure, control, diff, evidence, reports, setup, status, tune, undo};
use self::config::Misconfigured;
use self::launch::run;
use self::plan::Plan;
use crate::codex::launch::binary::{NotInstalled, PROBE_ANSWER, PROBE_FLAG};
use crate::platform::home::Home;
use crate::platform::{console, system};
use crate::proxy::channel;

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
            ExitCode::from(exit_code(&error))
        }
    }
}

fn exit_code(error: &anyhow::Error) -> u8 {
    if error.is::<Misconfigured>() {
        return 2;
    }
    if error.is::<NotInstalled>() { 127 } else { 1 }
}

fn dispatch(cli: Cli) -> Result<u8> {
    logging::start();
    // One thread: the work is waiting, and a hand-over between threads would add to every event's delay.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let Some(command) = cli.command else {
            return run::codex(cli.flags, cli.codex_arguments).await;
        };
        let home = Home::locate;
        match command {
            Command::Log(arguments) => commands::log::log(&home()?, arguments),
            Command::Diff(arguments) => diff::diff(&home()?, arguments).await,
            Command::Undo(arguments) => undo::undo(&home()?, arguments).await,
            Command::Redo(arguments) => undo::redo(&home()?, arguments),
            Command::Off => control::switch_off(&home()?),
            Command::On => control::switch_on(&home()?),
            Command::Pin { pair } => control::pin(&home()?, pair),
            Command::Unpin => control::unpin(&home()?),
            Command::Config(arguments) => configure::configure(&home()?, arguments),
            Command::Status { json, verbose, codex } => status::status(
                &Plan::for_flags(variables::complete(cli.flags)?, &codex.arguments).await?,
                json,
                verbose,
            ),
            Command::Setup(arguments) => setup::setup(&home()?, arguments).await,
            Command::Tune(arguments) => tune::tune(&home()?, arguments).await,
            Command::Report(arguments) => reports::report(&home()?, arguments),
            Command::Prove(arguments) => return evidence::prove(arguments).await,
            Command::Bench(Bench::Replay(arguments)) => return evidence::replay(&home()?, arguments).await,
            Command::Bench(Bench::Compare(arguments)) => return comparison::compare(&home()?, arguments).await,
            Command::Bench(Bench::Tasks(arguments)) => comparison::print_tasks(&home()?, arguments).await,
            Command::Bench(Bench::Starter) => console::out(crate::bench::compare::tasks::STARTER),
            Command::Completions { shell } => completions::print(shell),
            Command::Decider(Decider::Serve) => crate::decider::serve().await,
        }
        .map(|()| 0)
    });
    // A name lookup that hangs must not keep us.
    runtime.shutdown_background();
    outcome
}
