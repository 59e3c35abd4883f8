//! The main screens, whole, so that a change of wording is seen in review. Those in the guide are kept true there.
//! `UPDATE_SNAPSHOTS=1 cargo test` writes them afresh.

use std::path::Path;

use regex::{Captures, Regex};

use crate::assertions::assert_fits_80_columns;
use crate::support::openai::{judgement, run};
use crate::support::story::{self, REQUEST};
use crate::support::world::World;

/// What differs from run to run, and what stands for it.
const VARYING: [(&str, &str); 10] = [
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "SESSION"),
    (r"\b[0-9a-f]{12}\b", "2da5dcc1b16a"),
    ("SESSION", "01a2bff4-1abd-7c01-b994-12ef13e6db7b"),
    (r"(?m)(?<before>\d) {2,}[\d.]+ m?s$", "$before  90 ms"),
    (r"(?m) +Time$", "   Time"),
    (r"(?m)(?<before>\(|changed, )[\d.]+ m?s", "${before}310 ms"),
    (r"(?m)^  Run {8}\S+ \S+", "  Run        2027-01-04 09:30"),
    (r"of 20\d\d-\d\d-\d\d \d\d:\d\d", "of 2027-01-04 09:30"),
    ("~/ours/", "~/.config/route-codex/"),
    (r"20\d\d-\d\d-\d\d(?<after> to |, at)", "2027-01-04$after"),
];

/// A screen with the values that vary, such as ids, times and the world's path, replaced by samples.
fn steady(world: &World, screen: &str) -> String {
    let screen = screen.replace(world.project.parent().unwrap().to_str().unwrap(), "~");
    // This line was wrapped around the world's real path, whose length varies.
    let rewrapped = |field: &Captures<'_>| {
        let words = field[1].split_whitespace().collect::<Vec<_>>().join(" ");
        let layout = textwrap::Options::new(80).initial_indent("  Run        ").subsequent_indent("             ");
        textwrap::fill(&words, layout) + "\n"
    };
    let screen = Regex::new(r"(?m)^  Run {8}(.*\n( {13}.*\n)*)").unwrap().replace_all(&screen, rewrapped).into_owned();
    VARYING
        .iter()
        .fold(screen, |text, (pattern, sample)| Regex::new(pattern).unwrap().replace_all(&text, *sample).into_owned())
}

/// Our conclusion at the end of a run, without Codex's own output, which is not ours to pin.
fn conclusion_in(stderr: &str) -> &str {
    &stderr[stderr.rfind("Router Compass · run").unwrap_or_else(|| panic!("no conclusion in:\n{stderr}"))..]
}

/// Asserts that the file's `console` block for this command shows this screen, or with `UPDATE_SNAPSHOTS` makes it so.
#[track_caller]
pub fn assert_shown(file: &str, command: &str, screen: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let text = std::fs::read_to_string(&path).unwrap();
    let opening = format!("```console\n$ {command}\n");
    let (before, rest) = text.split_once(&opening).unwrap_or_else(|| panic!("{file} has no block for `{command}`"));
    let (shown, after) = rest.split_once("```").unwrap();
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        return std::fs::write(&path, format!("{before}{opening}{screen}```{after}")).unwrap();
    }
    assert!(shown == screen, "{file} is out of date; UPDATE_SNAPSHOTS=1 renews it. `{command}` now shows:\n{screen}");
}

#[test]
fn the_guide_shows_what_really_happens() {
    let world = story::world();
    // How often Jev is asked ahead is a race, so here it is free.
    world.configure(r#"prices."jev-1.14.0" = { input = 0, output = 0 }"#);
    let shown = |command: &str| {
        let ran = world.try_shell(command).succeeded();
        let screen = if command.contains(" exec ") {
            format!("…\n{}", conclusion_in(&ran.stderr))
        } else {
            ran.stderr + &ran.stdout
        };
        let screen = steady(&world, &screen);
        assert_fits_80_columns(&screen);
        assert_shown("docs/guide.md", command, &screen);
    };
    shown("route-codex status");
    shown(&format!("route-codex exec \"{REQUEST}\""));
    for command in ["report", "diff", "undo --yes", "report spend --by model", "config set budget.day_usd 5"] {
        shown(&format!("route-codex {command}"));
    }
    assert_eq!(world.shell("git status --porcelain"), "");
}

#[test]
fn the_other_screens_are_as_they_were_reviewed() {
    const FILE: &str = "tests/e2e/screens.md";
    let mut world = World::new();
    assert_shown(FILE, "route-codex help", &world.shell("route-codex help"));
    let conclusion = |world: &World, command: &str| {
        let ran = world.try_shell(command).succeeded();
        let costs = Regex::new(r"\$\d+\.\d+").unwrap().replace_all(conclusion_in(&ran.stderr), "$$0.0100").into_owned();
        assert_shown(FILE, command, &steady(world, &costs));
    };
    conclusion(&world, "route-codex exec 'a question'");
    world.write("project/check", "test ! -f a || { seq -s ' ' 50; false; }");
    world.configure("budget.task_usd = 0\nverify.checks = ['sh check']");
    world.openai.script([run("touch a")]);
    world.openai.judge([judgement("unmet", "slip")]);
    conclusion(&world, "route-codex exec 'work that fails, past a budget'");
    world.configure("budget.day_usd = 0.000001");
    assert_shown(FILE, "route-codex status", &world.shell("route-codex status"));
    world.configure("");
    world.sign_in_with_chatgpt();
    let quota = [("x-codex-primary-used-percent", "12"), ("x-codex-primary-window-minutes", "300")];
    world.openai.state.lock().headers = quota.map(|(name, value)| (name, value.into())).into();
    world.openai.script([run("touch b")]);
    conclusion(&world, "route-codex --require-pass -m sol/high exec 'work, with a ChatGPT plan'");
    assert_eq!(world.openai.pairs().last().unwrap(), crate::SOL);
}
