//! Keeps the tables of the reference in step with the code. `UPDATE_SNAPSHOTS=1 cargo test` writes them afresh.

use std::path::{Path, PathBuf};

use clap::Args;
use strum::IntoEnumIterator;

use crate::entry::config::keys;
use crate::entry::flags::RunFlags;
use crate::platform::files;
use crate::platform::text::joined;
use crate::terms::settings::Key;
use crate::terms::{Reason, Unverified};

const REFERENCE: &str = "docs/reference.md";

#[test]
fn the_reference_is_current() {
    let flags = RunFlags::augment_args(clap::Command::new(""));
    let flags = flags.get_arguments().map(|flag| {
        let value = flag
            .get_value_names()
            .filter(|_| flag.get_action().takes_values())
            .map_or(String::new(), |names| format!(" {}", names[0]));
        format!("| `--{}{value}` | {} |", flag.get_long().unwrap(), flag.get_help().unwrap())
    });
    let keys = keys().map(|key @ Key { name, default, .. }| {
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

#[track_caller]
pub fn assert_current(file: &str, content: &str) {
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
