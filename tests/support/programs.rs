//! The programs under test.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;

pub const CURRENT_CODEX: &str = "0.177.3";
pub const OLDER_CODEX: &str = "0.150.1";

/// Cargo's `target`, from `target/PROFILE/deps/PROGRAM`.
pub fn build_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned()
}

/// Cargo builds the binary for a test or a benchmark, but not for an example.
pub fn route_codex() -> PathBuf {
    let beside_the_example = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("route-codex");
    option_env!("CARGO_BIN_EXE_route-codex").map_or_else(beside_the_example, PathBuf::from)
}

/// The folder that holds `codex`, which is installed from npm the first time.
pub fn codex_folder(version: &str) -> PathBuf {
    let prefix = build_folder().join("codex").join(version);
    let (folder, done) = (prefix.join("node_modules/.bin"), prefix.join("installed"));
    fs::create_dir_all(&prefix).unwrap();
    let turn = File::open(&prefix).unwrap();
    turn.lock().unwrap();
    if !done.exists() {
        let package = format!("@openai/codex@{version}");
        let installed = Command::new("npm")
            .args(["install", "--no-audit", "--no-fund", "--prefix"])
            .arg(&prefix)
            .arg(&package)
            .output();
        let installed = installed.unwrap_or_else(|error| panic!("npm is needed, to install {package}: {error}"));
        assert!(
            installed.status.success(),
            "npm could not install {package}:\n{}",
            String::from_utf8_lossy(&installed.stderr)
        );
        let runs = Command::new(folder.join("codex")).arg("--version").env("CODEX_HOME", &prefix).output();
        assert!(
            runs.is_ok_and(|ran| ran.status.success()),
            "{package} was installed, but does not run on this machine"
        );
        File::create(done).unwrap();
    }
    folder
}

/// The command lines of the processes that have this `NAME=VALUE` in their environment.
pub fn command_lines_with(variable: &str) -> Vec<String> {
    let Ok(processes) = fs::read_dir("/proc") else {
        let listing = Command::new("ps").args(["-A", "-E", "-ww", "-o", "args="]).output().expect("ps is needed");
        let listing = String::from_utf8_lossy(&listing.stdout);
        return listing.lines().filter(|line| line.contains(variable)).map(str::to_owned).collect();
    };
    let may_have_it = |process: &PathBuf| match fs::read(process.join("environ")) {
        Ok(environment) => environment.split(|byte| *byte == 0).any(|entry| entry == variable.as_bytes()),
        // One that hides its environment must not pass for ended.
        Err(error) => error.kind() == ErrorKind::PermissionDenied,
    };
    processes
        .flatten()
        .map(|process| process.path())
        .filter(may_have_it)
        .filter_map(|process| fs::read(process.join("cmdline")).ok())
        .map(|line| String::from_utf8_lossy(&line).replace('\0', " "))
        .collect()
}

/// For what gives no signal: a process that is not our child, or a file that another one writes.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed() < super::PATIENCE, "never happened: {what}");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
