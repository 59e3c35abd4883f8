//! The architecture, held by reading the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Each room, and the rooms that it may import.
const ROOMS: [(&str, &str); 16] = [
    ("terms", ""),
    ("platform", ""),
    ("codex", "terms platform"),
    ("jev", "terms platform"),
    ("ledger", "terms platform"),
    ("checkpoint", "terms platform codex"),
    ("routing", "terms codex"),
    ("conversation", "terms codex jev ledger routing"),
    ("verification", "terms platform codex checkpoint routing conversation"),
    ("session", "terms platform codex jev ledger routing conversation verification"),
    ("proxy", "terms platform codex routing conversation session"),
    ("history", "terms platform codex ledger"),
    ("report", "terms platform codex ledger history"),
    ("decider", "terms platform jev"),
    ("bench", "terms platform codex jev ledger checkpoint routing conversation session verification history report"),
    (
        "entry",
        "terms platform codex jev ledger checkpoint routing conversation session proxy verification history report decider bench",
    ),
];

const OS_SPECIFIC: &str = r#"(?x)
    \b(std::os|os::(unix|windows|fd)|tokio::signal|rustix|libc|nix|windows_sys)::
    | \bUnix(Stream|Listener|Datagram) | \.(process_group|creation_flags|pre_exec)\(
    | \bcfg(!|_attr)?\(.*\b(unix|windows|target_os|target_family)\b
    | ["=\s>]/(bin|dev|etc|proc|tmp|usr|var)\b | \.venv/bin | Command::new\("(sh|bash|cmd|powershell)""#;

const IMPURE: &str = r"(?x)
    \b(tokio|reqwest|async|Mutex|RwLock|parking_lot|rand)\b | \bstd::(fs|net|process|env|thread)\b
    | ::now\b | \.(elapsed|exists|canonicalize)\( | \bplatform::
    | \bledger::(store|recorder|lines)\b | \bcodex::(log|launch::(discovery|program|config))\b";

#[test]
fn each_room_imports_only_what_it_may() {
    let source = Source::read();
    let rooms: BTreeSet<_> = source.0.keys().map(|module| room_of(module)).filter(|room| *room != "main").collect();
    assert_eq!(rooms, ROOMS.map(|(room, _)| room).into());
    assert_eq!(source.forbidden_imports(), [""; 0]);
}

#[test]
fn only_platform_knows_the_operating_system() {
    assert_eq!(Source::read().find(OS_SPECIFIC, |room| room != "platform"), [""; 0]);
}

#[test]
fn the_core_touches_no_file_socket_process_lock_or_clock() {
    let source = Source::read();
    let is_core = |room: &str| ["terms", "routing", "conversation"].contains(&room);
    assert_eq!(source.find(IMPURE, is_core), [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(Source::read().circles(), [""; 0]);
}

#[test]
fn a_breach_is_seen_wherever_it_stands_except_in_tests_and_comments() {
    let os_specific = ["use std::{io, os::unix::fs};", "use tokio::signal::unix;", "#[cfg(unix)]", "\"a=/dev/null\""];
    let impure = ["use std::{fmt, fs};", "Instant::now()", "path.exists()", "use crate::ledger::{records, store};"];
    for (pattern, breaches) in [(OS_SPECIFIC, os_specific), (IMPURE, impure)] {
        let count = |code: String| Source::of([("jev", code)]).find(pattern, |_| true).len();
        for breach in breaches {
            assert_eq!(count(format!("#[cfg(test)]\nmod tests;\n{breach}\nfn f() {{\n}}")), 1, "{breach}");
            assert_eq!(count(format!("// {breach}\n#[cfg(test)]\nmod tests {{\n    {breach}\n}}")), 0, "{breach}");
        }
    }
    let source = Source::of([("conversation::task", "use crate::{session::Session, terms::Pair};")]);
    assert_eq!(source.forbidden_imports(), ["conversation::task has crate::session"]);
}

#[test]
fn a_circle_is_seen_through_re_exports_and_parents() {
    for (parent, a, b, circles) in [
        ("", "use super::b::B;", "use crate::jev::{a::A};", vec!["jev::a -> jev::b", "jev::b -> jev::a"]),
        ("pub use a::{A, Z};", "use super::b;", "use super::A;", vec!["jev::a -> jev::b", "jev::b -> jev::a"]),
        ("const N: u8 = a::f();", "super::N", "use super::a;", vec!["jev -> jev::a", "jev::a -> jev"]),
        ("pub use a::A;\npub use b::B;", "use super::B;", "", vec![]),
    ] {
        assert_eq!(Source::of([("jev", parent), ("jev::a", a), ("jev::b", b)]).circles(), circles);
    }
}

/// The code of each file by its module's path, without tests and comments, and with every import spelled out.
struct Source(BTreeMap<String, String>);

impl Source {
    fn read() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
        Self::of(paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).filter_map(|path| {
            let stem = path.strip_prefix(&root).unwrap().with_extension("");
            let names: Vec<_> = stem.iter().map(|name| name.to_str().unwrap()).filter(|name| *name != "mod").collect();
            (!names.contains(&"tests")).then(|| (names.join("::"), std::fs::read_to_string(&path).unwrap()))
        }))
    }

    fn of(files: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>) -> Self {
        let ignored = Regex::new(r"(?mR)^\s*//.*|^#\[cfg\(test\)\]\s+(#.*\s+)*(.*;$|(?s:.*?)^\})").unwrap();
        let group = Regex::new(r"([\w:]+)::\{([^{}]*)\}").unwrap();
        let spell_out = |group: &Captures| {
            let names = group[2].split(',').map(str::trim).filter(|name| !name.is_empty());
            names.map(|name| format!("{}::{name}", &group[1])).collect::<Vec<_>>().join(", ")
        };
        let plain = |code: &str| {
            let mut code = ignored.replace_all(code, "").into_owned();
            while group.is_match(&code) {
                code = group.replace_all(&code, spell_out).into_owned();
            }
            code
        };
        Self(files.into_iter().map(|(module, code)| (module.into(), plain(code.as_ref()))).collect())
    }

    fn find(&self, pattern: &str, in_room: impl Fn(&str) -> bool) -> Vec<String> {
        let pattern = Regex::new(pattern).unwrap();
        let files = self.0.iter().filter(|(module, _)| in_room(room_of(module)));
        files.filter_map(|(module, code)| Some(format!("{module} has {}", pattern.find(code)?.as_str()))).collect()
    }

    fn forbidden_imports(&self) -> Vec<String> {
        let mut found = Vec::new();
        for (room, allowed) in ROOMS {
            let is_allowed = |other: &str| other == room || allowed.split(' ').any(|name| name == other);
            let others: Vec<_> = ROOMS.iter().map(|(other, _)| *other).filter(|other| !is_allowed(other)).collect();
            let mut pattern = String::from("super::super");
            pattern.extend(others.iter().map(|other| format!(r"|\bcrate::{other}\b")));
            found.extend(self.find(&pattern, |name| name == room));
        }
        found
    }

    /// The imports within rooms that remain after peeling off every file that imports nothing or that nothing imports.
    fn circles(&self) -> Vec<String> {
        let mut imports = BTreeSet::new();
        for (module, code) in &self.0 {
            let imported = paths(code).filter_map(|path| self.defining_module(module, path));
            let in_room = imported.filter(|other| room_of(other) == room_of(module));
            imports.extend(in_room.map(|other| (module.as_str(), other)));
        }
        loop {
            let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = imports.iter().copied().unzip();
            let before = imports.len();
            imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
            if imports.len() == before {
                return imports.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
            }
        }
    }

    /// The other file of ours that a path in this one leads to, past any re-export.
    fn defining_module(&self, from: &str, path: &str) -> Option<&str> {
        let mut names: Vec<_> = from.split("::").collect();
        for name in path.split("::") {
            match name {
                "crate" => names.clear(),
                "super" => drop(names.pop()),
                "self" => {}
                name => names.push(name),
            }
        }
        let depth = (1..=names.len()).rfind(|&depth| self.0.contains_key(&names[..depth].join("::")))?;
        let (module, code) = self.0.get_key_value(&names[..depth].join("::"))?;
        if module == from {
            return None;
        }
        let re_exports = code.lines().filter(|line| line.starts_with("pub") && line.contains(" use "));
        match re_exports.flat_map(paths).find(|path| path.rsplit("::").next() == names.get(depth).copied()) {
            Some(path) => self.defining_module(module, path).filter(|origin| *origin != from),
            None => Some(module),
        }
    }
}

fn room_of(module: &str) -> &str {
    module.split("::").next().unwrap()
}

fn paths(code: &str) -> impl Iterator<Item = &str> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+(::(\w+|\*))+").unwrap());
    PATH.find_iter(code).map(|path| path.as_str())
}
