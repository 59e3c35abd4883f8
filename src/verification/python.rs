//! How a Python project's tests are started: by which interpreter, and by pytest or by unittest.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::platform::text::pattern;
use crate::platform::{files, system};
use crate::terms::ecosystems::{Manager, PYTEST, PYTHON_TESTS};

/// A virtual environment comes before uv and Poetry, whose caches the sandbox keeps them from writing.
pub fn test_commands(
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

pub fn has_venv(folder: &Path, root: &Path) -> bool {
    ["pyvenv.cfg", system::VENV_PYTEST].iter().any(|file| in_venv(folder, root, file).is_some())
}

/// The interpreter of the nearest virtual environment that holds this file.
fn in_venv(folder: &Path, root: &Path, file: &str) -> Option<String> {
    let levels = folder.ancestors().take_while(|above| above.starts_with(root)).count();
    let mut places =
        (0..levels).flat_map(|level| [".venv", "venv"].map(|name| format!("..{MAIN_SEPARATOR}").repeat(level) + name));
    let venv = places.find(|venv| folder.join(venv).join(file).exists())?;
    Some(format!("{venv}{MAIN_SEPARATOR}{}", system::VENV_PYTHON))
}

/// Python's arguments for each run. `None` unless unittest would find every test: it skips the others in silence.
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
    let is_start = |above: &&Path| *above == folder || !above.join("__init__.py").exists();
    let starts: BTreeSet<&Path> = tests.iter().filter_map(|test| test.ancestors().skip(1).find(is_start)).collect();
    let arguments = |start: &Path| match start.strip_prefix(folder).ok()?.to_str()? {
        "" => Some("-m unittest".to_owned()),
        inner => system::command_line(["-m", "unittest", "discover", "-s", inner]).ok(),
    };
    starts.into_iter().map(arguments).collect()
}
