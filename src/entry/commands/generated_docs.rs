//! Tests that keep the reference's tables and the shipped man page in step with the code. `UPDATE_SNAPSHOTS=1 cargo
//! test` writes both afresh.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Command, CommandFactory};
use clap_mangen::Man;
use strum::IntoEnumIterator;

use crate::entry::cli::Cli;
use crate::entry::config::keys;
use crate::entry::flags::RunFlags;
use crate::platform::files;
use crate::platform::text::joined;
use crate::terms::settings::SettingKey;
use crate::terms::{Reason, Unverified};

const REFERENCE: &str = "docs/reference.md";

const MAN_OPENING: &str = r#".TH ROUTE-CODEX 1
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

const MAN_CLOSING: &str = r#".SH "EXIT STATUS"
Codex's own, except: 3 if the verification that you asked for did not pass, 4 if \fB--max-usd\fR stopped the run,
2 if a flag, variable or config is wrong,
127 if Codex was not found, and 1 if one of the commands above failed.
.SH "SEE ALSO"
\fBroute-codex status --verbose\fR shows where the config file is. The full manual is the folder \fIdocs\fR of the source.
"#;

#[test]
fn the_reference_is_current() {
    let flags = RunFlags::augment_args(clap::Command::new(""));
    let flags = flags.get_arguments().map(|flag| {
        let value = match flag.get_value_names() {
            Some(names) if flag.get_action().takes_values() => format!(" {}", names[0]),
            _ => String::new(),
        };
        format!("| `--{}{value}` | {} |", flag.get_long().unwrap(), flag.get_help().unwrap())
    });
    let keys = keys().map(|key @ SettingKey { name, default, .. }| {
        let meaning = key.meaning();
        let default = if default.is_empty() { String::new() } else { format!("`{}`", default.replace('"', "")) };
        format!("| `{name}` | {default} | {meaning} |")
    });
    let names = |all: Vec<String>| joined(all.iter().map(|name| format!("`{name}`")), ", ") + ".";
    let sections = [
        ("flags", format!("| Flag | Effect |\n|---|---|\n{}", joined(flags, "\n"))),
        ("keys", format!("| Key | Default | Meaning |\n|---|---|---|\n{}", joined(keys, "\n"))),
        ("reasons", textwrap::fill(&names(Reason::iter().map(|reason| reason.to_string()).collect()), 120)),
        ("unverified", textwrap::fill(&names(Unverified::iter().map(|why| why.to_string()).collect()), 120)),
    ];
    let mut page = files::read_text(&in_source(REFERENCE)).unwrap();
    for (name, content) in sections {
        let opening = format!("<!-- generated: {name} -->\n");
        let start = page.find(&opening).unwrap() + opening.len();
        let end = start + page[start..].find("<!-- end -->").unwrap();
        page.replace_range(start..end, &(content + "\n"));
    }
    assert_current(REFERENCE, &page);
}

#[test]
fn the_shipped_man_page_is_current() {
    let mut cli = Cli::command().disable_help_flag(true);
    cli.build();
    let mut page = Vec::from(MAN_OPENING);
    Man::new(cli.clone()).render_options_section(&mut page).unwrap();
    writeln!(page, ".SH COMMANDS").unwrap();
    cli.get_subcommands().try_for_each(|command| describe(command, &mut page)).unwrap();
    page.extend(MAN_CLOSING.as_bytes());

    // Each part that clap_mangen renders repeats the same definitions, which are kept once.
    let page = String::from_utf8(page).unwrap();
    let (definitions, body): (Vec<_>, Vec<_>) = page.lines().partition(|line| line.contains(" .ds Aq "));
    let page = [&definitions[..2], &body, &[""]].concat().join("\n");
    assert_current("packaging/route-codex.1", &page);
}

/// Adds a command's section to the man page, or one for each of its subcommands.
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

/// Asserts that a file of the source tree has this content. With `UPDATE_SNAPSHOTS` set, it is written first.
#[track_caller]
fn assert_current(file: &str, content: &str) {
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        files::write_output(&in_source(file), content).unwrap();
    }
    assert!(
        files::read_text(&in_source(file)).unwrap() == content,
        "{file} is out of date; UPDATE_SNAPSHOTS=1 renews it"
    );
}

fn in_source(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}
