//! Finds a project's usual tests, by the rows of the [ecosystems table](crate::terms::ecosystems). Python alone needs
//! more than its row, to choose the interpreter and the runner: see [`python_commands`].

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::test_files::tests_in;
use crate::checkpoint::change::Change;
use crate::checkpoint::generated::is_generated;
use crate::codex::launch::config::project_root;
use crate::platform::files::RealPath;
use crate::platform::text::{joined, pattern};
use crate::platform::{files, system};
use crate::terms::ecosystems::{ECOSYSTEMS, Ecosystem, Manager, PYTEST, PYTHON_TESTS, Sign, TEST_FOLDERS, is_among};
use crate::terms::{Check, CheckOrigin};

/// How many folders deep a package may lie, as in `packages/group/name`.
const DEEPEST_PACKAGE: usize = 3;
/// The most folders that are searched for packages.
const MOST_FOLDERS: usize = 2_000;

/// How a project is tested when the user has named no check. This is read when a task starts, so that the agent cannot
/// choose its own examination.
#[derive(Default)]
pub struct DetectedChecks {
    /// The checks of the nearest folder with tests, from the task's own up to the project's root.
    pub usual: Vec<Check>,
    /// The checks of each package that has tests, by the package's path from the root.
    packages: BTreeMap<PathBuf, Vec<Check>>,
}

impl DetectedChecks {
    /// Detects the usual checks for work in `cwd`, and searches its project, breadth first, for packages. Hidden
    /// folders, tests, fixtures and the folders of tools are not searched.
    pub fn around(cwd: &Path) -> Self {
        let root = project_root(cwd);
        let mut packages = BTreeMap::new();
        let mut waiting = VecDeque::from([PathBuf::new()]);
        for _ in 0..MOST_FOLDERS {
            let Some(inner) = waiting.pop_front() else { break };
            let depth = inner.components().count();
            let mut has_manifest = false;
            for entry in std::fs::read_dir(root.join(&inner)).into_iter().flatten().flatten() {
                let Ok(name) = entry.file_name().into_string() else { continue };
                has_manifest |= is_among(|tools| tools.manifests, name.as_ref());
                let is_searched = depth < DEEPEST_PACKAGE
                    && entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !(name.starts_with('.') || name == "fixtures" || TEST_FOLDERS.contains(&name.as_str()))
                    && !is_generated(root, &inner.join(&name));
                if is_searched {
                    waiting.push_back(inner.join(name));
                }
            }
            let checks = if has_manifest { package_checks(root, &inner) } else { Vec::new() };
            if !checks.is_empty() {
                packages.insert(inner, checks);
            }
        }
        Self { usual: usual_checks(cwd), packages }
    }

    /// The checks of each package that changed. The usual checks stand in for a file that is in no package, and for a
    /// change that is empty or unknown.
    pub fn for_change(&self, change: Option<&Change>) -> Vec<Check> {
        let Some(change) = change.filter(|change| !change.paths.is_empty()) else { return self.usual.clone() };
        let is_package = |folder: &&Path| self.packages.contains_key(*folder) && change.root.join(folder).is_dir();
        let usual_folder = self.usual.first().and_then(|usual| usual.folder.as_ref()?.real_path().ok());
        // A file's owner is the nearest package above it, or `None` if the usual checks are nearer or there is none.
        let owner = |path: &'_ PathBuf| -> Option<PathBuf> {
            let is_usual = |folder: &&Path| Some(change.root.join(folder)) == usual_folder;
            let nearest = path.ancestors().find(|folder| is_usual(folder) || is_package(folder));
            nearest.filter(|folder| !is_usual(folder)).map(Into::into)
        };
        let owners: BTreeSet<_> = change.paths.iter().map(owner).collect();
        let checks_of = |owner: &Option<PathBuf>| owner.as_ref().map_or(&self.usual, |package| &self.packages[package]);
        owners.iter().flat_map(checks_of).cloned().collect()
    }
}

/// All the usual tests for work in a folder, joined into one command. `None` if no tests are found.
pub fn usual_test_command(cwd: &Path) -> Option<Check> {
    let checks = usual_checks(cwd);
    Some(Check { run: joined(checks.iter().map(|check| &check.run), " && "), ..checks.first()?.clone() })
}

/// The checks of the nearest folder with tests, from `cwd` up to the project's root.
fn usual_checks(cwd: &Path) -> Vec<Check> {
    let root = project_root(cwd);
    let folders = cwd.ancestors().take_while(|folder| folder.starts_with(root));
    folders.map(|folder| checks_in(folder, root)).find(|checks| !checks.is_empty()).unwrap_or_default()
}

/// The checks of the package at `inner`, a path from the root. Each command begins by changing into that folder, so
/// that a report tells one package from another.
fn package_checks(root: &Path, inner: &Path) -> Vec<Check> {
    let from_the_root = |check: Check| match inner.to_str()? {
        "" => Some(check),
        inner => {
            let run = format!("{} && {}", system::command_line(["cd", inner]).ok()?, check.run);
            Some(Check { run, folder: Some(root.into()), is_of_a_package: true, ..check })
        }
    };
    checks_in(&root.join(inner), root).into_iter().filter_map(from_the_root).collect()
}

/// The checks of every ecosystem that shows tests in a folder. A [last resort](Ecosystem::is_last_resort), such as
/// `make test`, is used only if no other ecosystem shows any, or the others are a mere guess.
fn checks_in(folder: &Path, root: &Path) -> Vec<Check> {
    let tests = tests_in(folder);
    let shows = |sign: &Sign| shows(folder, &tests, sign);
    let (last_resorts, mut found): (Vec<_>, Vec<_>) = ECOSYSTEMS
        .iter()
        .filter(|tools| tools.signs_of_tests.iter().any(shows))
        .partition(|tools| tools.is_last_resort);
    let is_in_use = |manager: &&Manager| [folder, root].iter().any(|place| place.join(manager.lock_file).exists());
    // Without a virtual environment or a manager, the system's Python is only a guess, and a `make test` knows better.
    let is_a_guess = |tools: &&Ecosystem| {
        tools.test_command == PYTEST
            && !tools.managers.iter().any(|manager| is_in_use(&manager))
            && !has_venv(folder, root)
    };
    if found.iter().all(is_a_guess)
        && let Some(last_resort) = last_resorts.first()
    {
        found = vec![last_resort];
    }
    let checks_of = |tools: &Ecosystem| {
        let manager = tools.managers.iter().find(is_in_use);
        let commands = if tools.test_command == PYTEST {
            let mut settings = tools.signs_of_tests.iter().filter(|sign| !matches!(sign, Sign::TestFile(_)));
            python_commands(folder, root, &tests, manager, settings.any(shows))
        } else {
            let other = tools.other_commands.iter().find(|(sign, _)| shows(sign)).map(|(_, command)| *command);
            let managed = manager.and_then(|manager| manager.test_command);
            vec![other.or(managed).unwrap_or(tools.test_command).into()]
        };
        let sources = tools.sources;
        let check = move |run| Check {
            run,
            folder: Some(folder.into()),
            origin: CheckOrigin::Detected,
            sources,
            ..Check::default()
        };
        commands.into_iter().map(check)
    };
    found.into_iter().flat_map(checks_of).collect()
}

/// Whether a sign of tests shows in a folder. `tests` are the folder's test files, as [`tests_in`] found them.
fn shows(folder: &Path, tests: &[String], sign: &Sign) -> bool {
    let text = |name: &str| files::read_text(&folder.join(name)).unwrap_or_default();
    match sign {
        Sign::File(name) => folder.join(name).exists(),
        Sign::Lacking(name) => !folder.join(name).exists(),
        Sign::Holding(name, wanted) => folder.join(name).exists() && pattern(wanted).is_match(&text(name)),
        Sign::TestScript => has_test_script(&text("package.json")),
        Sign::TestFile(_) if tests.is_empty() => false,
        Sign::TestFile(wanted) => {
            let wanted = pattern(wanted);
            tests.iter().any(|file| wanted.is_match(file))
        }
        Sign::All(signs) => signs.iter().all(|sign| shows(folder, tests, sign)),
    }
}

/// Whether the text of a `package.json` has a real test script. The one that `npm init` writes only fails.
fn has_test_script(package: &str) -> bool {
    #[derive(Deserialize)]
    struct Package {
        scripts: Scripts,
    }
    #[derive(Deserialize)]
    struct Scripts {
        test: String,
    }

    serde_json::from_str(package).is_ok_and(|Package { scripts }| !scripts.test.contains("no test specified"))
}

/// The commands that run a folder's Python tests. `names_pytest` says whether the folder has settings for pytest.
///
/// pytest is used if a virtual environment has it, if the settings name it, or if unittest would miss a test. A virtual
/// environment comes before uv and Poetry, because the sandbox keeps those from writing their caches.
fn python_commands(
    folder: &Path,
    root: &Path,
    tests: &[String],
    manager: Option<&Manager>,
    names_pytest: bool,
) -> Vec<String> {
    if let Some(python) = in_venv(folder, root, system::VENV_PYTEST) {
        return vec![format!("{python} {PYTEST}")];
    }
    if !names_pytest && let Some(runs) = unittest_runs(folder, tests) {
        let venv = in_venv(folder, root, "pyvenv.cfg");
        let python = venv.as_deref().or(manager.and_then(|manager| manager.python)).unwrap_or(system::PYTHON);
        return runs.iter().map(|arguments| format!("{python} {arguments}")).collect();
    }
    let managed = manager.and_then(|manager| manager.test_command);
    vec![managed.map_or_else(|| format!("{} {PYTEST}", system::PYTHON), Into::into)]
}

/// Whether there is a virtual environment in the folder, or above it in the project.
fn has_venv(folder: &Path, root: &Path) -> bool {
    ["pyvenv.cfg", system::VENV_PYTEST].iter().any(|file| in_venv(folder, root, file).is_some())
}

/// The path, from `folder`, of the interpreter of the nearest virtual environment that holds `file`.
fn in_venv(folder: &Path, root: &Path, file: &str) -> Option<String> {
    let levels = folder.ancestors().take_while(|above| above.starts_with(root)).count();
    let mut places =
        (0..levels).flat_map(|level| [".venv", "venv"].map(|name| format!("..{MAIN_SEPARATOR}").repeat(level) + name));
    let venv = places.find(|venv| folder.join(venv).join(file).exists())?;
    Some(format!("{venv}{MAIN_SEPARATOR}{}", system::VENV_PYTHON))
}

/// Python's arguments for each run of unittest that a folder needs. `None` unless unittest would find every test, since
/// it skips the others in silence.
fn unittest_runs(folder: &Path, tests: &[String]) -> Option<Vec<String>> {
    static UNITTEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"unittest.*TestCase"));
    static PYTEST_ONLY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(async )?def test|^class Test\w*(\((object)?\))?:|^(import|from) pytest"));
    let is_python = pattern(PYTHON_TESTS);
    let tests: Vec<PathBuf> =
        tests.iter().filter(|file| is_python.is_match(file)).map(|file| folder.join(file)).collect();
    let mut uses_unittest = false;
    for test in &tests {
        let text = files::read_text(test).ok()?;
        if PYTEST_ONLY.is_match(&text) || !test.file_name()?.to_string_lossy().starts_with("test") {
            return None;
        }
        uses_unittest |= UNITTEST.is_match(&text);
    }
    if !uses_unittest {
        return None;
    }
    // Discovery goes down into packages only, so each other folder needs a run of its own.
    let is_discovery_root = |above: &&Path| *above == folder || !above.join("__init__.py").exists();
    let discovery_roots: BTreeSet<&Path> =
        tests.iter().filter_map(|test| test.ancestors().skip(1).find(is_discovery_root)).collect();
    let arguments = |root: &Path| match root.strip_prefix(folder).ok()?.to_str()? {
        "" => Some("-m unittest".to_owned()),
        inner => system::command_line(["-m", "unittest", "discover", "-s", inner]).ok(),
    };
    discovery_roots.into_iter().map(arguments).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_project_has_its_command() {
        const TESTED: (&str, &str) = ("package.json", "\u{feff}{\"scripts\":{\"test\":\"node --test\"}}");
        const PYTEST: (&str, &str) = ("pytest.ini", "");
        const CASE: &str = "import unittest\nclass Sum(unittest.TestCase):\n    def test_it(self): pass";
        const UNITTEST: (&str, &str) = ("tests/test_sum.py", CASE);
        const PACKAGE: (&str, &str) = ("tests/__init__.py", "");
        let cases: &[(&[(&str, &str)], _)] = &[
            (&[UNITTEST, PACKAGE], Some("python3 -m unittest")),
            (&[UNITTEST, ("test_a.py", CASE)], Some("python3 -m unittest && python3 -m unittest discover -s tests")),
            (&[UNITTEST, PACKAGE, (".venv/pyvenv.cfg", "")], Some(".venv/bin/python -m unittest")),
            (&[UNITTEST, PACKAGE, ("uv.lock", "")], Some("uv run python -m unittest")),
            (&[UNITTEST, ("venv/bin/pytest", "")], Some("venv/bin/python -m pytest")),
            (&[UNITTEST, PYTEST], Some("python3 -m pytest")),
            (&[UNITTEST, ("tests/more/test_b.py", "def test_it(): pass")], Some("python3 -m pytest")),
            (&[("test_a.py", "from unittest import mock")], Some("python3 -m pytest")),
            (&[PYTEST, ("uv.lock", "")], Some("uv run pytest")),
            (&[PYTEST, ("poetry.lock", "")], Some("poetry run pytest")),
            (&[PYTEST, ("venv/bin/pytest", "")], Some("venv/bin/python -m pytest")),
            (&[PYTEST, ("uv.lock", ""), (".venv/bin/pytest", "")], Some(".venv/bin/python -m pytest")),
            (&[("Cargo.toml", "")], Some("cargo test --no-fail-fast")),
            (&[TESTED], Some("npm test")),
            (&[TESTED, ("pnpm-lock.yaml", "")], Some("pnpm test")),
            (&[TESTED, ("yarn.lock", "")], Some("yarn test")),
            (&[("package.json", r#"{"scripts":{"test":"echo no test specified && exit 1"}}"#)], None),
            (&[("pyproject.toml", "[tool.pytest.ini_options]")], Some("python3 -m pytest")),
            (&[("go.mod", "")], Some("go test -v ./...")),
            (&[("Makefile", "all:\r\ntest: all\r\n")], Some("make test")),
            (&[("Makefile", "all:\ntest := 1\n")], None),
            (&[("GNUmakefile", "test:\n")], Some("make test")),
            (&[("Makefile", "test:\n"), ("tests/test_a.py", "def test(): pass")], Some("make test")),
            (&[("Makefile", "test:\n"), ("go.mod", "")], Some("go test -v ./...")),
            (&[TESTED, PYTEST], Some("npm test && python3 -m pytest")),
            (&[("test/test_a.py", CASE)], Some("python3 -m unittest discover -s test")),
            (&[("tests/unit/a_test.py", "def test_it(): pass")], Some("python3 -m pytest")),
            (&[("setup.py", ""), ("app/tests/test_a.py", "def test_it(): pass")], Some("python3 -m pytest")),
            (&[TESTED, ("tools/own/tests/test_a.py", CASE), ("tools/own/setup.py", "")], Some("npm test")),
            (&[TESTED, ("bun.lock", ""), ("a.test.ts", "")], Some("bun run test")),
        ];
        for &(contents, expected) in cases {
            let project = tempfile::tempdir().unwrap();
            std::fs::create_dir_all(project.path().join(".git/below")).unwrap();
            std::fs::write(project.path().join(".git/HEAD"), "").unwrap();
            for (name, text) in contents {
                let file = project.path().join(name);
                std::fs::create_dir_all(file.parent().unwrap()).unwrap();
                std::fs::write(file, text).unwrap();
            }
            let found = usual_test_command(&project.path().join(".git/below"));
            assert_eq!(found.as_ref().map(|check| check.run.as_str()), expected, "{contents:?}");
        }
    }

    #[test]
    fn only_a_check_below_the_root_is_a_packages() {
        let project = tempfile::tempdir().unwrap();
        std::fs::create_dir(project.path().join("inner")).unwrap();
        for (package, expected) in [("", false), ("inner", true)] {
            std::fs::write(project.path().join(package).join("go.mod"), "").unwrap();
            let checks = package_checks(project.path(), package.as_ref());
            assert_eq!(checks[0].is_of_a_package, expected, "{package:?}");
        }
    }
}
