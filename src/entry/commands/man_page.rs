//! Keeps the shipped man page in step with the command line.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::reference::assert_current;
use crate::entry::cli::Cli;

const OPENING: &str = r#".TH ROUTE-CODEX 1
.SH NAME
route-codex \- run Codex with the cheapest model that will do for each call, and check its work
.SH SYNOPSIS
\fBroute-codex\fR [\fIFLAGS\fR] [\fICODEX ARGUMENTS\fR...]
.br
\fBroute-codex\fR \fICOMMAND\fR
.SH DESCRIPTION
Type it in place of \fBcodex\fR. For each model call, Jev picks a model and an effort.
When the task ends, route-codex checks the work, and tells you what ran, whether it worked and what it cost.
Its flags come before any of Codex's. Each is also a variable, as in \fBROUTE_CODEX_NO_VERIFY=1\fR.
"#;

const CLOSING: &str = r#".SH "EXIT STATUS"
Codex's own, except: 3 if the verification that you asked for did not pass, 4 if \fB--max-usd\fR stopped the run,
2 if a flag, variable or config is wrong,
127 if Codex was not found, and 1 if one of the commands above failed.
.SH "SEE ALSO"
\fBroute-codex status --verbose\fR shows where the config file is. The full manual is the folder \fIdocs\fR of the source.
"#;

#[test]
fn the_shipped_man_page_is_current() {
    let mut cli = Cli::command().disable_help_flag(true);
    cli.build();
    let mut page = Vec::from(OPENING);
    Man::new(cli.clone()).render_options_section(&mut page).unwrap();
    writeln!(page, ".SH COMMANDS").unwrap();
    cli.get_subcommands().try_for_each(|command| describe(command, &mut page)).unwrap();
    page.extend(CLOSING.as_bytes());

    // Each part that clap_mangen renders repeats the same definitions, which are kept once.
    let page = String::from_utf8(page).unwrap();
    let (definitions, body): (Vec<_>, Vec<_>) = page.lines().partition(|line| line.contains(" .ds Aq "));
    let page = [&definitions[..2], &body, &[""]].concat().join("\n");
    assert_current("packaging/route-codex.1", &page);
}

fn describe(command: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    if command.has_subcommands() {
        return command.get_subcommands().try_for_each(|inner| describe(inner, page));
    }
    let usage = command.clone().render_usage().to_string();
    writeln!(page, ".SS \"{}\"", usage.trim_start_matches("Usage: "))?;
    let man = Man::new(command.clone());
    let mut sections = Vec::new();
    man.render_description_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    let sections = String::from_utf8_lossy(&sections);
    sections.lines().filter(|line| !line.starts_with(".SH")).try_for_each(|line| writeln!(page, "{line}"))
}
