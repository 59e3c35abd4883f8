//! The architecture, held by reading the source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each room, and the rooms that it may import.
const ROOMS: [(&str, &str); 13] = [
    ("terms", ""),
    ("protocol", ""),
    ("platform", ""),
    ("codex", "terms protocol platform"),
    ("jev", "terms protocol platform"),
    ("telemetry", "terms platform"),
    ("routing", "terms protocol codex"),
    ("session", "terms protocol platform codex jev telemetry routing"),
    ("proxy", "terms platform codex routing session"),
    ("verification", "terms protocol platform codex routing session"),
    ("decider", "protocol platform jev"),
    ("bench", "terms protocol platform codex jev telemetry routing session verification"),
    ("entry", "terms protocol platform codex jev telemetry routing session proxy verification decider bench"),
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each of a room's files, without its tests.
fn files(room: &str) -> Vec<(PathBuf, String)> {
    let paths = walkdir::WalkDir::new(source().join(room)).into_iter().map(|entry| entry.unwrap().into_path());
    let code = |path: &PathBuf| std::fs::read_to_string(path).unwrap().split("#[cfg(test)]").next().unwrap().to_owned();
    paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "rs"))
        .map(|path| (path.clone(), code(&path)))
        .collect()
}

#[test]
fn each_room_imports_only_what_it_may() {
    let folders = std::fs::read_dir(source()).unwrap().flatten().filter(|entry| entry.path().is_dir());
    let folders: BTreeSet<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(folders, ROOMS.map(|(room, _)| room.to_owned()).into());

    let import = Regex::new(r"\bcrate::(\w+|\{)|super::super").unwrap();
    for (room, allowed) in ROOMS {
        for (path, code) in files(room) {
            for found in import.captures_iter(&code) {
                let name = found.get(1).map_or("", |name| name.as_str());
                let is_allowed = [room, "row"].contains(&name) || allowed.split_whitespace().any(|other| other == name);
                assert!(is_allowed, "{} has {}", path.display(), &found[0]);
            }
        }
    }
}

#[test]
fn the_rules_of_routing_touch_no_file_socket_process_or_clock() {
    let impure = Regex::new(r"tokio|reqwest|jiff|rand::|std::(fs|net|process|time|env|thread)|async |codex::(discovery|program|logs|config)").unwrap();
    for (path, code) in [files("routing"), files("protocol"), files("terms")].concat() {
        assert_eq!(impure.find(&code).map(|found| found.as_str()), None, "{}", path.display());
    }
}
