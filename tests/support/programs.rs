//! Finds the programs that tests run, installs pinned versions of other people's on first use, and watches processes.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const CURRENT_CODEX: &str = "0.177.3";
pub const OLDER_CODEX: &str = "0.150.1";
const JEVCOMPAT: &str = "0.1.1";
const PYTHON_SDK: &str = "0.173.0";
pub const TYPESCRIPT_SDK: (&str, &str) = ("@openai/codex-sdk", "0.169.0");
pub const ACP_ADAPTER: (&str, &str) = ("@agentclientprotocol/codex-acp", "2.13.0");

/// Cargo's `target`, from `target/PROFILE/deps/PROGRAM`.
pub fn build_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned()
}

/// An installed or cross-built route-codex, to be run in place of the one that Cargo built.
pub fn named_route_codex() -> Option<PathBuf> {
    std::env::var_os("ROUTE_CODEX_UNDER_TEST").map(|path| std::path::absolute(path).unwrap())
}

/// The route-codex under test. Cargo names the binary for a test or a benchmark; an example finds it beside itself.
pub fn route_codex() -> PathBuf {
    let beside_the_example = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("route-codex");
    let built = || option_env!("CARGO_BIN_EXE_route-codex").map_or_else(beside_the_example, PathBuf::from);
    named_route_codex().unwrap_or_else(built)
}

/// The folder that holds `codex`, which is installed from npm the first time.
pub fn codex_folder(version: &str) -> PathBuf {
    let prefix = build_folder().join("codex").join(version);
    let folder = prefix.join("node_modules/.bin");
    install_once(&prefix, || {
        let package = format!("@openai/codex@{version}");
        must_succeed(
            Command::new("npm").args(["install", "--no-audit", "--no-fund", "--prefix"]).arg(&prefix).arg(&package),
            &format!("npm is needed, to install {package}"),
        );
        must_succeed(
            Command::new(folder.join("codex")).arg("--version").env("CODEX_HOME", &prefix),
            &format!("{package} was installed, but does not run on this machine"),
        );
    });
    folder
}

/// The command `jevcompat`, which is installed from PyPI the first time.
pub fn jevcompat() -> Command {
    let prefix = python_with("jevcompat", JEVCOMPAT);
    // Python is named here because the script's first line names the folder that it was installed in, which may move.
    let mut command = Command::new(prefix.join("bin/python"));
    command.arg(prefix.join("bin/jevcompat"));
    command
}

/// The folder of a virtual environment that holds this package, with any extras in brackets after its name.
pub fn python_with(name: &str, version: &str) -> PathBuf {
    python_with_pins(name, version, &[])
}

/// Like [`python_with`], with pins for a package that does not work with the newest of what it depends on.
pub fn python_with_pins(name: &str, version: &str, pins: &[&str]) -> PathBuf {
    let prefix = build_folder().join(name.split_once('[').map_or(name, |(bare, _)| bare)).join(version);
    install_once(&prefix, || {
        let package = format!("{name}=={version}");
        let need = format!("Python 3.11 or later, with venv and pip, is needed to install {package} from PyPI");
        must_succeed(Command::new("python3").args(["-m", "venv"]).arg(&prefix), &need);
        let install = ["-m", "pip", "install", "--no-compile", &package];
        must_succeed(Command::new(prefix.join("bin/python")).args(install).args(pins), &need);
    });
    prefix
}

/// The `node_modules` that holds a client of Codex's. Its own copy of Codex is left out, so it can only run ours.
pub fn node_client(package: (&str, &str)) -> PathBuf {
    node_package(package, "--omit=optional")
}

#[allow(dead_code, reason = "only the benchmark runs it")]
pub fn ccusage() -> PathBuf {
    node_with_binaries(("ccusage", "20.0.24")).join(".bin/ccusage")
}

/// The `node_modules` of a package whose programs come as optional dependencies.
pub fn node_with_binaries(package: (&str, &str)) -> PathBuf {
    node_package(package, "--include=optional")
}

fn node_package((name, version): (&str, &str), optional: &str) -> PathBuf {
    let prefix = build_folder().join("clients").join(name).join(version);
    install_once(&prefix, || {
        let package = format!("{name}@{version}");
        let arguments = ["install", "--no-audit", "--no-fund", optional, &package, "--prefix"];
        must_succeed(Command::new("npm").args(arguments).arg(&prefix), &format!("npm is needed, to install {package}"));
    });
    prefix.join("node_modules")
}

/// A Python that has Codex's SDK. The SDK's own copy of Codex is left out, so it can only run ours.
pub fn python_with_sdk() -> PathBuf {
    let prefix = build_folder().join("clients/openai-codex").join(PYTHON_SDK);
    let python = prefix.join("bin/python");
    install_once(&prefix, || {
        let package = format!("openai-codex=={PYTHON_SDK}");
        let need = format!("Python 3.10 or later, with venv and pip, is needed to install {package} from PyPI");
        must_succeed(Command::new("python3").args(["-m", "venv"]).arg(&prefix), &need);
        for packages in [["pydantic>=2.12,<3", "packaging>=26.2"], ["--no-deps", &package]] {
            must_succeed(Command::new(&python).args(["-m", "pip", "install", "--no-compile"]).args(packages), &need);
        }
    });
    python
}

/// Runs `install` unless it has finished in this folder before. Tests that run at once take turns by a lock on the
/// folder.
fn install_once(prefix: &Path, install: impl FnOnce()) {
    fs::create_dir_all(prefix).unwrap();
    let turn = File::open(prefix).unwrap();
    turn.lock().unwrap();
    let done = prefix.join("installed");
    if !done.exists() {
        install();
        File::create(done).unwrap();
    }
}

fn must_succeed(command: &mut Command, complaint: &str) {
    let ran = command.output().unwrap_or_else(|error| panic!("{complaint}: {error}"));
    let [stdout, stderr] = [&ran.stdout, &ran.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(ran.status.success(), "{complaint}:\n{stdout}{stderr}");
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
        // A process that hides its environment must not pass for ended.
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

/// Polls until a condition holds, and fails the test if it never does. This is for what gives no signal: a process that
/// is not our child, or a file that another one writes.
#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    assert!(comes_to_hold(holds), "never happened: {what}");
}

/// Polls a condition for as long as a test may wait, and tells whether it came to hold.
pub fn comes_to_hold(mut holds: impl FnMut() -> bool) -> bool {
    let started = std::time::Instant::now();
    while !holds() {
        if started.elapsed() >= super::PATIENCE {
            return false;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    true
}
