//! A project's usual test command.

use std::path::Path;

use serde::Deserialize;

use crate::codex::config::project_root;
use crate::platform::{files, system};
use crate::terms::Check;

/// From the nearest folder, up to the project's root, that shows how it is tested.
pub fn usual_test_command(cwd: &Path) -> Option<Check> {
    let root = project_root(cwd);
    let mut folders = cwd.ancestors().take_while(|folder| folder.starts_with(root));
    folders.find_map(|folder| Some(Check { folder: Some(folder.into()), ..command_in(folder, root)?.into() }))
}

fn command_in(folder: &Path, root: &Path) -> Option<&'static str> {
    let has = |name: &str| folder.join(name).exists();
    let text = |name: &str| files::read_text(&folder.join(name)).unwrap_or_default();
    let is_locked_by = |name: &str| has(name) || root.join(name).exists();
    let uses_pytest = || {
        let is_test = |name: &str| name.starts_with("test_") && name.ends_with(".py");
        let mut tests =
            [folder.to_owned(), folder.join("tests")].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        has("pytest.ini")
            || has("conftest.py")
            || ["pyproject.toml", "setup.cfg", "tox.ini"].iter().any(|name| text(name).contains("pytest"))
            || tests.any(|file| file.file_name().to_str().is_some_and(is_test))
    };
    let npm_test = || {
        let lock_files = [("pnpm-lock.yaml", "pnpm test"), ("yarn.lock", "yarn test")];
        lock_files.into_iter().find(|(file, _)| is_locked_by(file)).map_or("npm test", |(_, command)| command)
    };
    if has("Cargo.toml") {
        Some("cargo test")
    } else if has_test_script(&text("package.json")) {
        Some(npm_test())
    } else if uses_pytest() {
        Some(if has(system::VENV_PYTEST_FILE) { system::VENV_PYTEST } else { system::PYTEST })
    } else if has("go.mod") {
        Some("go test ./...")
    } else {
        text("Makefile").lines().any(|line| line.starts_with("test:")).then_some("make test")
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
        let cases: [(&[(&str, &str)], _); 9] = [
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
            contents.iter().for_each(|(name, text)| std::fs::write(project.path().join(name), text).unwrap());
            let found = usual_test_command(&project.path().join(".git/below"));
            assert_eq!(found.as_ref().map(|check| check.run.as_str()), expected);
        }
    }
}
