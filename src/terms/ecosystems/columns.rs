//! What a row of the table says of an ecosystem.

/// One language's tools, or one test runner's where a language has several. Patterns are regular expressions, and those
/// for paths are matched against the path from the project's root, with `/` between its names.
pub struct Ecosystem {
    /// Files that make their folder a package, and say what is to be installed there.
    pub manifests: &'static [&'static str],
    /// The endings of its source files.
    pub sources: &'static [&'static str],
    /// Any one of these shows that a folder has tests.
    pub signs_of_tests: &'static [Sign],
    /// A command that runs them, and does not stop at the first failure.
    pub test_command: &'static str,
    /// Other commands, of which the first whose sign shows is used instead.
    pub other_commands: &'static [(Sign, &'static str)],
    /// Whether its tests run only in a folder where no other ecosystem shows any.
    pub is_last_resort: bool,
    /// The variables that its tools need in a check.
    pub environment: &'static [Variable],
    /// A pattern for its test files and its runner's settings, beside those in folders of tests.
    pub test_files: Option<&'static str>,
    /// Files in which the runner's settings stand among others.
    pub shared_settings: &'static [&'static str],
    /// The text at which the tests begin inside a source file.
    pub inline_tests: Option<&'static str>,
    pub reports: &'static [ReportFormat],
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

/// Something about a folder that shows how it is tested.
pub enum Sign {
    File(&'static str),
    Lacking(&'static str),
    /// A file, and a pattern that is found in it.
    Holding(&'static str, &'static str),
    /// A test script in `package.json`, other than the one that `npm init` writes.
    TestScript,
    /// A file that matches this pattern, in the folder or its folders of tests.
    TestFile(&'static str),
    All(&'static [Sign]),
}

/// An environment variable for checks.
pub enum Variable {
    Set(&'static str, &'static str),
    /// Options that are added to any which the variable holds.
    Extended(&'static str, &'static str),
    /// A folder that the tool has to write. In a sandbox its usual one is read-only, so it gets a temporary one.
    Writable(&'static str),
    /// In a sandbox, a folder under the user's home that the tool may read.
    AtHome(&'static str, &'static str),
}

/// How a test runner's output reads. All are patterns in which `^` and `$` match at each line.
pub struct ReportFormat {
    /// Found only in what this runner prints. Without it, the other patterns are not tried.
    pub mark: &'static str,
    /// A test that failed. The groups make its name.
    pub failing: &'static str,
    /// Tests that ran. Every group of every match is added up, and a match with no group counts as one.
    pub ran: &'static str,
    /// Tests among those that were skipped, counted in the same way.
    pub skipped: Option<&'static str>,
    /// Says that there was no test to run, where `ran` does not.
    pub none: Option<&'static str>,
    /// A line that only tells of progress, or of a test that passed.
    pub noise: Option<&'static str>,
}

/// A package manager.
pub struct Manager {
    pub lock_file: &'static str,
    /// A command that runs the tests, in place of the ecosystem's.
    pub test_command: Option<&'static str>,
    /// A command that fetches the dependencies without running their scripts.
    pub fetch_command: Option<&'static str>,
    /// A command that starts Python in the environment that it manages.
    pub python: Option<&'static str>,
}

/// Python's arguments for pytest, which runs in the project's virtual environment, or else with the system's Python.
pub const PYTEST: &str = "-m pytest";
/// The names that pytest collects.
pub const PYTHON_TESTS: &str = r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$";
