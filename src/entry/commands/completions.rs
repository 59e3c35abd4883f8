//! `completions` prints a shell's script for completing our command line and Codex's together.

use std::io::Write;

use anyhow::Result;
use clap::{Arg, ArgAction, Command, CommandFactory, ValueHint};

use super::reports::ReportCommand;
use crate::codex::launch::arguments::{FLAGS_WITH_VALUE, OTHER_SUBCOMMANDS, ROUTED_SUBCOMMANDS, SWITCHES};
use crate::entry::cli::{Cli, Shell};
use crate::entry::config::keys;
use crate::entry::flags::is_our_flag;
use crate::platform::console;
use crate::platform::text::joined;

const EXEC_SUBCOMMANDS: [&str; 3] = ["resume", "fork", "review"];

/// Runs `completions`.
pub fn print(shell: Shell) -> Result<()> {
    let mut command = combined_command();
    let shell = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
        Shell::Powershell => clap_complete::Shell::PowerShell,
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "route-codex", &mut script);
    // clap_complete leaves the values of positional arguments out of fish's script, so they are added here.
    if shell == clap_complete::Shell::Fish {
        let words = EXEC_SUBCOMMANDS.join(" ");
        writeln!(script, r#"complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -f -a "{words}""#)?;
        let names = joined(keys().map(|key| key.name), " ");
        writeln!(script, r#"complete -c route-codex -n "__fish_seen_subcommand_from get set unset" -f -a "{names}""#)?;
    }
    // clap_complete spells a name with a dash in two ways in bash's script, which would then complete no subcommand.
    console::out(String::from_utf8(script)?.replace("route__subcmd__codex", "route__codex"))
}

/// Our command line with Codex's subcommands and flags added. It is only for completion, and never parses anything.
fn combined_command() -> Command {
    // The one-letter alias of `exec` is not worth completing.
    let routed = ROUTED_SUBCOMMANDS.iter().filter(|name| name.len() > 1).map(|name| {
        let command = Command::new(name).about("Codex's, routed").args(codex_flags());
        if *name == "exec" { command.arg(Arg::new("what").value_parser(EXEC_SUBCOMMANDS)) } else { command }
    });
    let others = OTHER_SUBCOMMANDS.iter().map(|name| Command::new(name).about("Codex's"));
    // The words that `report` takes in place of a command would hide its commands from zsh.
    let ours = Cli::command().mut_subcommand("report", |report| {
        ReportCommand::command().name("report").about(report.get_about().cloned().unwrap_or_default())
    });
    let with_keys =
        |action: Command| action.mut_arg("key", |key| key.value_parser(Vec::from_iter(keys().map(|key| key.name))));
    let ours = ours.mut_subcommand("config", |config| config.mut_subcommands(with_keys));
    ours.args(codex_flags()).subcommands(routed.chain(others))
}

/// Codex's flags, without those that share a name with one of ours.
fn codex_flags() -> impl Iterator<Item = Arg> {
    FLAGS_WITH_VALUE.iter().chain(SWITCHES).filter(|flag| !is_our_flag(flag)).map(|flag| {
        let named = match flag.strip_prefix("--") {
            Some(long) => Arg::new(flag).long(long),
            None => Arg::new(flag).short(flag.chars().last()),
        };
        match *flag {
            "-s" | "--sandbox" => named.value_parser(["read-only", "workspace-write", "danger-full-access"]),
            "-C" | "--cd" | "--add-dir" => named.value_hint(ValueHint::DirPath),
            "-i" | "--image" | "-o" | "--output-last-message" | "--output-schema" => {
                named.value_hint(ValueHint::FilePath)
            }
            _ if SWITCHES.contains(flag) => named.action(ArgAction::SetTrue),
            _ => named.value_hint(ValueHint::Other),
        }
    })
}
