//! The rows of the ecosystems table, each of which has been run with the real tools. The [parent module](super)
//! explains how to add one.

use super::columns::{Ecosystem, InlineTests, Manager, PYTEST, PYTHON_TESTS, Sign, Variable};
use super::reports;

/// Every ecosystem that we know. If several find tests in one folder, their checks run in this order; of the last
/// resorts, only the first runs.
pub const ECOSYSTEMS: [Ecosystem; 15] =
    [RUST, NODE, BUN, DENO, PYTHON, GO, RSPEC, RAKE, CMAKE, MAVEN, GRADLE, PHP, MAKE, JUST, UNTESTED];

const RUST: Ecosystem = Ecosystem {
    manifests: &["Cargo.toml"],
    sources: &["rs"],
    signs_of_tests: &[Sign::File("Cargo.toml")],
    test_command: "cargo test --no-fail-fast",
    test_files: Some(r"(^|/)(tests?|[^/]+_tests?)\.rs$|\.snap$"),
    shared_settings: &["Cargo.toml"],
    inline_tests: Some(InlineTests {
        begin_at: "#[cfg(test)]",
        skip_mark: "#[ignore",
        one_test: r"#\[[\w:]*test(?:\(.*?\))?\]\s*(?:#\[.*?\]\s*)*(?:\w+ )*?fn (\w+)",
    }),
    reports: &[reports::CARGO],
    managers: &[Manager { fetch_command: Some("cargo fetch"), ..locked_by("Cargo.lock") }],
    output: &["target"],
    ..NOTHING
};

const JAVASCRIPT_SOURCES: &[&str] = &["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts", "vue", "svelte"];
const JAVASCRIPT_TESTS: &str = r"(^|[/._-])(test|spec)(-d)?\.[cm]?[jt]sx?$";

const NODE: Ecosystem = Ecosystem {
    manifests: &["package.json"],
    sources: JAVASCRIPT_SOURCES,
    signs_of_tests: &[Sign::TestScript],
    test_command: "npm test",
    // By default pnpm removes a `node_modules` that differs from the lock file, and then has no network to fill it.
    environment: &[
        Variable::Set("pnpm_config_verify_deps_before_run", "false"),
        Variable::Set("npm_config_update_notifier", "false"),
    ],
    test_files: Some(
        r"(^|[/._-])(test|spec)(-d)?\.[cm]?[jt]sx?$|(^|/)((jest|vitest)\.(config|workspace|setup)\.\w+|\.mocharc\.\w+)$",
    ),
    shared_settings: &["package.json", "vite.config.js", "vite.config.ts"],
    reports: &[reports::JEST, reports::VITEST, reports::MOCHA, reports::NODE],
    managers: &[
        Manager {
            test_command: Some("pnpm test"),
            fetch_command: Some("pnpm install --frozen-lockfile --ignore-scripts"),
            ..locked_by("pnpm-lock.yaml")
        },
        Manager {
            test_command: Some("yarn test"),
            // Yarn 1 and its successors each refuse the other's flag.
            fetch_command: Some(
                "yarn install --frozen-lockfile --ignore-scripts || yarn install --immutable --mode=skip-build",
            ),
            ..locked_by("yarn.lock")
        },
        Manager { fetch_command: Some("npm ci --ignore-scripts"), ..locked_by("package-lock.json") },
        Manager { test_command: Some("bun run test"), ..locked_by("bun.lock") },
        Manager { test_command: Some("bun run test"), ..locked_by("bun.lockb") },
    ],
    script_launchers: &["npm", "pnpm", "yarn", "bun"],
    output: &["dist", ".next", ".nuxt", ".svelte-kit"],
    output_beside_manifest: &["out"],
    dependencies: &["node_modules"],
    caches: &[".vite", ".vite-temp", ".turbo", ".nyc_output", "coverage"],
    ..NOTHING
};

/// Bun's own runner, which needs no script. It is a last resort, because a package that has a test script is tested by
/// that.
const BUN: Ecosystem = Ecosystem {
    sources: JAVASCRIPT_SOURCES,
    signs_of_tests: &[
        Sign::File("bunfig.toml"),
        Sign::All(&[Sign::File("bun.lock"), Sign::TestFile(JAVASCRIPT_TESTS)]),
        Sign::All(&[Sign::Holding("package.json", r#""(@types/bun|bun-types)""#), Sign::TestFile(JAVASCRIPT_TESTS)]),
    ],
    test_command: "bun test",
    is_last_resort: true,
    shared_settings: &["bunfig.toml"],
    reports: &[reports::BUN],
    ..NOTHING
};

const DENO: Ecosystem = Ecosystem {
    manifests: &["deno.json", "deno.jsonc"],
    sources: JAVASCRIPT_SOURCES,
    signs_of_tests: &[Sign::File("deno.json"), Sign::File("deno.jsonc")],
    test_command: "deno test",
    other_commands: &[
        (Sign::Holding("deno.json", DENO_TASK), "deno task test"),
        (Sign::Holding("deno.jsonc", DENO_TASK), "deno task test"),
    ],
    environment: &[Variable::Set("DENO_NO_UPDATE_CHECK", "1")],
    shared_settings: &["deno.json", "deno.jsonc"],
    reports: &[reports::DENO],
    managers: &[locked_by("deno.lock")],
    ..NOTHING
};
/// A pattern for a task named `test` in Deno's config.
const DENO_TASK: &str = r#""test"\s*:\s*(\{[^}]*"command"|")"#;

const PYTHON: Ecosystem = Ecosystem {
    manifests: &["pyproject.toml", "setup.py", "requirements.txt"],
    sources: &["py", "pyi", "pyx"],
    signs_of_tests: &[
        Sign::File("pytest.ini"),
        Sign::File("conftest.py"),
        Sign::Holding("pyproject.toml", "pytest"),
        Sign::Holding("setup.cfg", "pytest"),
        Sign::Holding("tox.ini", "pytest"),
        Sign::TestFile(PYTHON_TESTS),
    ],
    test_command: PYTEST,
    // These options override a project's own, which may stop at the first failure or leave out the names.
    environment: &[
        Variable::Extended("PYTEST_ADDOPTS", "--maxfail=0 -rfE --continue-on-collection-errors"),
        Variable::Writable("UV_CACHE_DIR"),
    ],
    test_files: Some(r"(^|/)(test_[^/]*\.py|[^/]*_test\.py|tests\.py|conftest\.py|pytest\.ini)$"),
    shared_settings: &["pyproject.toml", "setup.cfg", "tox.ini"],
    reports: &[reports::PYTEST, reports::UNITTEST],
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
};

const GO: Ecosystem = Ecosystem {
    manifests: &["go.mod"],
    sources: &["go"],
    signs_of_tests: &[Sign::File("go.mod")],
    // Without -v, Go does not say which tests ran.
    test_command: "go test -v ./...",
    environment: &[Variable::Writable("GOCACHE")],
    test_files: Some(r"_test\.go$"),
    reports: &[reports::GO],
    managers: &[Manager { fetch_command: Some("go mod download"), ..locked_by("go.sum") }],
    dependencies: &["vendor"],
    ..NOTHING
};

const RSPEC: Ecosystem = Ecosystem {
    manifests: &["Gemfile"],
    sources: &["rb"],
    signs_of_tests: &[Sign::File(".rspec"), Sign::TestFile(r"^spec/.*_spec\.rb$")],
    test_command: "rspec",
    other_commands: &[(Sign::File("Gemfile"), "bundle exec rspec")],
    test_files: Some(r"_spec\.rb$|(^|/)\.rspec$"),
    reports: &[reports::RSPEC],
    managers: &[locked_by("Gemfile.lock")],
    ..NOTHING
};

const RAKE: Ecosystem = Ecosystem {
    manifests: &["Rakefile"],
    sources: &["rb"],
    signs_of_tests: &[Sign::All(&[Sign::File("Rakefile"), Sign::TestFile(r"^test/.*\.rb$")])],
    test_command: "rake test",
    other_commands: &[(Sign::File("Gemfile"), "bundle exec rake test")],
    test_files: Some(r"_test\.rb$"),
    shared_settings: &["Rakefile"],
    reports: &[reports::MINITEST, reports::TEST_UNIT],
    ..NOTHING
};

const CMAKE: Ecosystem = Ecosystem {
    manifests: &["CMakeLists.txt"],
    sources: &["c", "h", "cc", "cpp", "cxx", "hpp"],
    signs_of_tests: &[Sign::All(&[
        Sign::Holding("CMakeLists.txt", r"(?im)^\s*project\s*\("),
        Sign::Holding("CMakeLists.txt", r"(?i)enable_testing\s*\(|include\s*\(\s*CTest"),
    ])],
    // The build goes to a scratch folder, so that a project with no build folder is not given one.
    test_command: "cmake -B {scratch} && cmake --build {scratch} && ctest --test-dir {scratch} --output-on-failure",
    other_commands: &[(
        Sign::File("build/CMakeCache.txt"),
        "cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure",
    )],
    environment: &[Variable::Set("CMAKE_BUILD_PARALLEL_LEVEL", "4")],
    test_files: Some(r"(^|/)(test_[^/]*|[^/]*[_-]tests?|tests?)\.(c|cc|cpp|cxx)$"),
    shared_settings: &["CMakeLists.txt"],
    reports: &[reports::CTEST],
    ..NOTHING
};

const JAVA_SOURCES: &[&str] = &["java", "kt", "groovy", "scala"];

const MAVEN: Ecosystem = Ecosystem {
    manifests: &["pom.xml"],
    sources: JAVA_SOURCES,
    // A module is tested from the top, where the modules that it depends on are built too.
    signs_of_tests: &[
        Sign::Holding("pom.xml", "<modules>"),
        Sign::All(&[Sign::File("pom.xml"), Sign::File("src/test"), Sign::Lacking("../pom.xml")]),
    ],
    test_command: "mvn --batch-mode --offline --fail-at-end test",
    other_commands: &[(Sign::File("mvnw"), "./mvnw --batch-mode --offline --fail-at-end test")],
    shared_settings: &["pom.xml"],
    reports: &[reports::SUREFIRE],
    ..NOTHING
};

const GRADLE: Ecosystem = Ecosystem {
    manifests: &["settings.gradle", "settings.gradle.kts"],
    sources: JAVA_SOURCES,
    signs_of_tests: &[Sign::File("settings.gradle"), Sign::File("settings.gradle.kts")],
    // The wrapper cannot be used: it has to write where it keeps its copy of Gradle.
    test_command: "gradle --offline --no-daemon --continue cleanTest test",
    environment: &[Variable::Writable("GRADLE_USER_HOME"), Variable::AtHome("GRADLE_RO_DEP_CACHE", ".gradle/caches")],
    shared_settings: &["build.gradle", "build.gradle.kts"],
    reports: &[reports::GRADLE],
    caches: &[".gradle"],
    ..NOTHING
};

const PHP: Ecosystem = Ecosystem {
    manifests: &["composer.json"],
    sources: &["php"],
    signs_of_tests: &[Sign::File("phpunit.xml"), Sign::File("phpunit.xml.dist"), Sign::File("phpunit.dist.xml")],
    test_command: "phpunit",
    other_commands: &[(Sign::File("vendor/bin/phpunit"), "vendor/bin/phpunit")],
    test_files: Some(r"Test\.php$|(^|/)phpunit(\.dist)?\.xml(\.dist)?$"),
    reports: &[reports::PHPUNIT],
    managers: &[locked_by("composer.lock")],
    dependencies: &["vendor"],
    caches: &[".phpunit.cache", ".phpunit.result.cache"],
    ..NOTHING
};

/// A pattern for a target named `test`, but not for a variable of that name.
const MAKE_TEST: &str = r"(?m)^test\s*:([^=]|$)";

const MAKE: Ecosystem = Ecosystem {
    manifests: &["Makefile", "makefile", "GNUmakefile"],
    signs_of_tests: &[
        Sign::Holding("Makefile", MAKE_TEST),
        Sign::Holding("makefile", MAKE_TEST),
        Sign::Holding("GNUmakefile", MAKE_TEST),
    ],
    test_command: "make test",
    is_last_resort: true,
    script_launchers: &["make"],
    output: &["build", "obj"],
    caches: &[".cache"],
    ..NOTHING
};

/// `just`, which yields no check. The row lets an edit to a `justfile` be seen as an edit to a check that runs it.
const JUST: Ecosystem = Ecosystem { manifests: &["justfile", "Justfile"], script_launchers: &["just"], ..NOTHING };

/// The folders of tools whose tests are not detected.
const UNTESTED: Ecosystem = Ecosystem {
    output: &["_build", ".build", "_site"],
    dependencies: &["Pods", ".terraform", ".dart_tool"],
    ..NOTHING
};

/// The empty row, from which every other takes the columns that it leaves out.
const NOTHING: Ecosystem = Ecosystem {
    manifests: &[],
    sources: &[],
    signs_of_tests: &[],
    test_command: "",
    other_commands: &[],
    is_last_resort: false,
    environment: &[],
    test_files: None,
    shared_settings: &[],
    inline_tests: None,
    reports: &[],
    managers: &[],
    script_launchers: &[],
    output: &[],
    output_beside_manifest: &[],
    dependencies: &[],
    caches: &[],
};

/// A package manager of which only the lock file is known.
const fn locked_by(lock_file: &'static str) -> Manager {
    Manager { lock_file, test_command: None, fetch_command: None, python: None }
}
