//! All that we know of each language's tools.

use std::path::Path;

pub struct Ecosystem {
    /// Each makes its folder a package, and says what is to be installed there.
    pub manifests: &'static [&'static str],
    /// Any one shows that the package has tests.
    pub signs_of_tests: &'static [Sign],
    pub test_command: &'static str,
    /// The first whose lock file is there is in use.
    pub managers: &'static [Manager],
    /// Programs that run a script out of a manifest.
    pub runners: &'static [&'static str],
    /// Folders that may have been built from the project's code.
    pub output: &'static [&'static str],
    /// Folders that are build output in a package of this ecosystem, and may be anything elsewhere.
    pub output_beside_manifest: &'static [&'static str],
    /// Folders of installed dependencies.
    pub dependencies: &'static [&'static str],
    /// Folders that are made again when they are missing.
    pub caches: &'static [&'static str],
}

pub enum Sign {
    File(&'static str),
    /// A file, and a regular expression that is found in it.
    Holding(&'static str, &'static str),
    /// In `package.json`.
    TestScript,
    /// A wildcard's matches.
    Matching(&'static str),
}

pub struct Manager {
    pub lock_file: &'static str,
    /// In place of the ecosystem's.
    pub test_command: Option<&'static str>,
    /// Fetches the dependencies without running their scripts.
    pub fetch_command: Option<&'static str>,
    /// Starts Python in the environment that it manages.
    pub python: Option<&'static str>,
}

const NOTHING: Ecosystem = Ecosystem {
    manifests: &[],
    signs_of_tests: &[],
    test_command: "",
    managers: &[],
    runners: &[],
    output: &[],
    output_beside_manifest: &[],
    dependencies: &[],
    caches: &[],
};

const fn locked_by(lock_file: &'static str) -> Manager {
    Manager { lock_file, test_command: None, fetch_command: None, python: None }
}

/// It runs in the project's virtual environment, or else with the system's Python.
pub const PYTEST: &str = "-m pytest";

/// In a folder that is of several, the first decides how it is tested.
pub const ECOSYSTEMS: [Ecosystem; 7] = [
    Ecosystem {
        manifests: &["Cargo.toml"],
        signs_of_tests: &[Sign::File("Cargo.toml")],
        test_command: "cargo test",
        managers: &[Manager { fetch_command: Some("cargo fetch"), ..locked_by("Cargo.lock") }],
        output: &["target"],
        ..NOTHING
    },
    Ecosystem {
        manifests: &["package.json"],
        signs_of_tests: &[Sign::TestScript],
        test_command: "npm test",
        managers: &[
            Manager {
                lock_file: "pnpm-lock.yaml",
                test_command: Some("pnpm test"),
                fetch_command: Some("pnpm install --frozen-lockfile --ignore-scripts"),
                python: None,
            },
            Manager {
                lock_file: "yarn.lock",
                test_command: Some("yarn test"),
                fetch_command: Some("yarn install --frozen-lockfile --ignore-scripts"),
                python: None,
            },
            Manager { fetch_command: Some("npm ci --ignore-scripts"), ..locked_by("package-lock.json") },
            locked_by("bun.lock"),
        ],
        runners: &["npm", "pnpm", "yarn", "bun"],
        output: &["dist", ".next", ".nuxt", ".svelte-kit"],
        output_beside_manifest: &["out"],
        dependencies: &["node_modules"],
        caches: &[".vite", ".vite-temp", ".turbo", ".nyc_output", "coverage"],
    },
    Ecosystem {
        manifests: &["pyproject.toml", "setup.py", "requirements.txt"],
        signs_of_tests: &[
            Sign::File("pytest.ini"),
            Sign::File("conftest.py"),
            Sign::Holding("pyproject.toml", "pytest"),
            Sign::Holding("setup.cfg", "pytest"),
            Sign::Holding("tox.ini", "pytest"),
            Sign::Matching("test_*.py"),
            Sign::Matching("tests/test_*.py"),
        ],
        test_command: PYTEST,
        managers: &[
            Manager { test_command: Some("uv run pytest"), python: Some("uv run python"), ..locked_by("uv.lock") },
            Manager {
                test_command: Some("poetry run pytest"),
                python: Some("poetry run python"),
                ..locked_by("poetry.lock")
            },
        ],
        output: &["htmlcov"],
        dependencies: &[".venv", "venv", ".tox"],
        caches: &["__pycache__"],
        ..NOTHING
    },
    Ecosystem {
        manifests: &["go.mod"],
        signs_of_tests: &[Sign::File("go.mod")],
        test_command: "go test ./...",
        managers: &[Manager { fetch_command: Some("go mod download"), ..locked_by("go.sum") }],
        dependencies: &["vendor"],
        ..NOTHING
    },
    Ecosystem {
        manifests: &["Makefile", "makefile", "GNUmakefile"],
        signs_of_tests: &[Sign::Holding("Makefile", "(?m)^test:")],
        test_command: "make test",
        runners: &["make"],
        output: &["build", "obj"],
        caches: &[".cache"],
        ..NOTHING
    },
    Ecosystem { manifests: &["justfile", "Justfile"], runners: &["just"], ..NOTHING },
    // Those whose tests are not detected.
    Ecosystem {
        managers: &[locked_by("Gemfile.lock"), locked_by("composer.lock")],
        output: &["_build", ".build", "_site"],
        dependencies: &["Pods", ".gradle", ".terraform", ".dart_tool"],
        ..NOTHING
    },
];

/// Whether a path's last name stands in a column of the table.
pub fn is_among(column: fn(&Ecosystem) -> &[&str], path: &Path) -> bool {
    ECOSYSTEMS.iter().flat_map(column).any(|name| path.ends_with(name))
}

pub fn managers() -> impl Iterator<Item = &'static Manager> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.managers)
}

pub fn is_lock_file(path: &Path) -> bool {
    managers().any(|manager| path.ends_with(manager.lock_file))
}
