//! A project's usual test command.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::python;
use crate::codex::launch::config::project_root;
use crate::platform::files::RealPath;
use crate::platform::text::pattern;
use crate::platform::{files, system};
use crate::snapshot::change::Change;
use crate::snapshot::generated::is_generated;
use crate::terms::ecosystems::{ECOSYSTEMS, Manager, PYTEST, Sign, is_among};
use crate::terms::{Check, CheckOrigin};

const HOLD_ONLY_TESTS: &[&str] = &["test", "tests", "testdata", "fixtures"];
/// As in `packages/group/name`.
const DEEPEST_PACKAGE: usize = 3;
const MOST_FOLDERS: usize = 2_000;

/// How a project is tested. It is read when a task starts, so that the agent cannot choose its examination.
#[derive(Default)]
pub struct Detected {
    pub usual: Option<Check>,
    /// By their folders, from the root.
    packages: BTreeMap<PathBuf, Check>,
}

impl Detected {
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
                let is_passed_over = name.starts_with('.')
                    || HOLD_ONLY_TESTS.contains(&name.as_str())
                    || is_generated(root, &inner.join(&name));
                if depth < DEEPEST_PACKAGE && !is_passed_over && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    waiting.push_back(inner.join(name));
                }
            }
            if has_manifest && let Some(check) = package_check(root, &inner) {
                packages.insert(inner, check);
            }
        }
        Self { usual: usual_test_command(cwd), packages }
    }

    /// The tests of each package that changed. The usual command stands in for a file in none.
    pub fn for_change(&self, change: Option<&Change>) -> Vec<Check> {
        let Some(change) = change.filter(|change| !change.paths.is_empty()) else {
            return self.usual.iter().cloned().collect();
        };
        let is_package = |folder: &&Path| self.packages.contains_key(*folder) && change.root.join(folder).is_dir();
        let usual_folder = self.usual.as_ref().and_then(|usual| usual.folder.as_ref()?.real_path().ok());
        let owner = |path: &'_ PathBuf| -> Option<PathBuf> {
            let is_usual = |folder: &&Path| Some(change.root.join(folder)) == usual_folder;
            let nearest = path.ancestors().find(|folder| is_usual(folder) || is_package(folder));
            nearest.filter(|folder| !is_usual(folder)).map(Into::into)
        };
        let owners: BTreeSet<_> = change.paths.iter().map(owner).collect();
        let check_of =
            |owner: &Option<PathBuf>| owner.as_ref().map_or(self.usual.as_ref(), |own| self.packages.get(own));
        owners.iter().filter_map(check_of).cloned().collect()
    }
}

/// From the nearest folder, up to the project's root, that shows how it is tested.
pub fn usual_test_command(cwd: &Path) -> Option<Check> {
    let root = project_root(cwd);
    let mut folders = cwd.ancestors().take_while(|folder| folder.starts_with(root));
    folders.find_map(|folder| Some(detected(command_in(folder, root)?, folder)))
}

/// Its command names its folder, so that a report tells one package from another.
fn package_check(root: &Path, inner: &Path) -> Option<Check> {
    let command = command_in(&root.join(inner), root)?;
    match inner.to_str()? {
        "" => Some(detected(command, root)),
        inner => Some(detected(format!("{} && {command}", system::command_line(["cd", inner]).ok()?), root)),
    }
}

fn detected(run: String, folder: &Path) -> Check {
    Check { run, paths: Vec::new(), folder: Some(folder.into()), origin: CheckOrigin::Detected }
}

fn command_in(folder: &Path, root: &Path) -> Option<String> {
    let ecosystem = ECOSYSTEMS.iter().find(|tools| tools.signs_of_tests.iter().any(|sign| shows(folder, sign)))?;
    let is_in_use = |manager: &&Manager| [folder, root].iter().any(|place| place.join(manager.lock_file).exists());
    let manager = ecosystem.managers.iter().find(is_in_use);
    if ecosystem.test_command == PYTEST {
        let mut settings = ecosystem.signs_of_tests.iter().filter(|sign| !matches!(sign, Sign::Matching(_)));
        return Some(python::test_command(folder, root, manager, settings.any(|sign| shows(folder, sign))));
    }
    Some(manager.and_then(|manager| manager.test_command).unwrap_or(ecosystem.test_command).into())
}

fn shows(folder: &Path, sign: &Sign) -> bool {
    let text = |name: &str| files::read_text(&folder.join(name)).unwrap_or_default();
    match sign {
        Sign::File(name) => folder.join(name).exists(),
        Sign::Holding(name, wanted) => folder.join(name).exists() && pattern(wanted).is_match(&text(name)),
        Sign::TestScript => has_test_script(&text("package.json")),
        Sign::Matching(names) => python::matching(folder, names).next().is_some(),
    }
}

/// `npm init` writes a test script that only fails.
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
        let cases: [(&[(&str, &str)], _); 21] = [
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
            (&[("Cargo.toml", "")], Some("cargo test")),
            (&[TESTED], Some("npm test")),
            (&[TESTED, ("pnpm-lock.yaml", "")], Some("pnpm test")),
            (&[TESTED, ("yarn.lock", "")], Some("yarn test")),
            (&[("package.json", r#"{"scripts":{"test":"echo no test specified && exit 1"}}"#)], None),
            (&[("pyproject.toml", "[tool.pytest.ini_options]")], Some("python3 -m pytest")),
            (&[("go.mod", "")], Some("go test ./...")),
            (&[("Makefile", "all:\r\ntest: all\r\n")], Some("make test")),
            (&[("Makefile", "all:\n")], None),
        ];
        for (contents, expected) in cases {
            let project = tempfile::tempdir().unwrap();
            std::fs::create_dir_all(project.path().join(".git/below")).unwrap();
            std::fs::write(project.path().join(".git/HEAD"), "").unwrap();
            for (name, text) in contents {
                let file = project.path().join(name);
                std::fs::create_dir_all(file.parent().unwrap()).unwrap();
                std::fs::write(file, text).unwrap();
            }
            let found = usual_test_command(&project.path().join(".git/below"));
            assert_eq!(found.as_ref().map(|check| check.run.as_str()), expected);
        }
    }
}
