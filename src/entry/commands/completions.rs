//! Shell completions for our command line and Codex's together.

use std::io::Write;

use anyhow::Result;
use clap::{Arg, ArgAction, Command, CommandFactory, ValueHint};

use super::reports::ReportCommand;
use crate::codex::launch::arguments::{FLAGS_WITH_VALUE, OTHER_SUBCOMMANDS, ROUTED_SUBCOMMANDS, SWITCHES};
use crate::entry::cli::{Cli, Shell};
use crate::entry::config::keys;
use crate::entry::flags::is_ours;
use crate::platform::console;
use crate::platform::text::joined;

const AFTER_EXEC: [&str; 3] = ["resume", "fork", "review"];

pub fn print(shell: Shell) -> Result<()> {
    let routed = ROUTED_SUBCOMMANDS.iter().filter(|name| name.len() > 1).map(|name| {
        let command = Command::new(name).about("Codex's, routed").args(codex_flags());
        if *name == "exec" { command.arg(Arg::new("what").value_parser(AFTER_EXEC)) } else { command }
    });
    let others = OTHER_SUBCOMMANDS.iter().map(|name| Command::new(name).about("Codex's"));
    // The words that `report` takes in place of a command would hide its commands from zsh.
    let ours = Cli::command().mut_subcommand("report", |report| {
        ReportCommand::command().name("report").about(report.get_about().cloned().unwrap_or_default())
    });
    let with_keys =
        |action: Command| action.mut_arg("key", |key| key.value_parser(Vec::from_iter(keys().map(|key| key.name))));
    let ours = ours.mut_subcommand("config", |config| config.mut_subcommands(with_keys));
    let mut command = ours.args(codex_flags()).subcommands(routed.chain(others));
    let shell = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
        Shell::Powershell => clap_complete::Shell::PowerShell,
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "route-codex", &mut script);
    // For fish, clap_complete leaves out the values of positional arguments.
    if shell == clap_complete::Shell::Fish {
        let words = AFTER_EXEC.join(" ");
        writeln!(script, r#"complete -c route-codex -n "__fish_route_codex_using_subcommand exec" -f -a "{words}""#)?;
        let names = joined(keys().map(|key| key.name), " ");
        writeln!(script, r#"complete -c route-codex -n "__fish_seen_subcommand_from get set unset" -f -a "{names}""#)?;
    }
    // For bash, clap_complete spells a name with a dash in two ways, and then completes no subcommand.
    console::out(String::from_utf8(script)?.replace("route__subcmd__codex", "route__codex"))
}

fn codex_flags() -> impl Iterator<Item = Arg> {
    FLAGS_WITH_VALUE.iter().chain(SWITCHES).filter(|flag| !is_ours(flag)).map(|flag| {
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
