//! The columns of the ecosystems table: an [`Ecosystem`] is one row, and the other types here fill its cells.

/// One row of the table: a language's tools, or one test runner's where a language has several.
///
/// Patterns are regular expressions. A pattern for paths is matched against a relative path with `/` between its names.
pub struct Ecosystem {
    /// Files that make their folder a package, and say what is to be installed there.
    pub manifests: &'static [&'static str],
    /// The extensions of the language's source files, without the dot.
    pub sources: &'static [&'static str],
    /// The signs that a folder has tests. Any one of them is enough.
    pub signs_of_tests: &'static [Sign],
    /// The usual command that runs the tests. It must not stop at the first failure.
    pub test_command: &'static str,
    /// Commands that replace `test_command`, and a manager's too. The first whose sign shows is used.
    pub other_commands: &'static [(Sign, &'static str)],
    /// Whether this row's tests run only in a folder where no other row finds any.
    pub is_last_resort: bool,
    /// The environment variables that the tools need in a check.
    pub environment: &'static [Variable],
    /// A pattern for the paths, from the project's root, of test files and of the runner's own settings. Files in the
    /// [`TEST_FOLDERS`](super::TEST_FOLDERS) need not match.
    pub test_files: Option<&'static str>,
    /// Files in which the runner's settings stand among others.
    pub shared_settings: &'static [&'static str],
    /// How the language writes tests inside a source file, if it does.
    pub inline_tests: Option<InlineTests>,
    /// The formats in which the language's test runners report.
    pub reports: &'static [ReportFormat],
    /// The package managers. The first whose lock file exists is taken to be in use.
    pub managers: &'static [Manager],
    /// Programs that run a script out of a manifest, such as `npm` and `make`.
    pub script_launchers: &'static [&'static str],
    /// Folders of build output, wherever they are.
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
    /// A file or folder exists at this path.
    File(&'static str),
    /// Nothing exists at this path.
    Lacking(&'static str),
    /// The named file exists, and the pattern is found in its text.
    Holding(&'static str, &'static str),
    /// `package.json` has a test script, other than the one that `npm init` writes.
    TestScript,
    /// One of the folder's test files has a path, from that folder, that matches this pattern.
    TestFile(&'static str),
    /// Every one of these signs shows.
    All(&'static [Sign]),
}

/// An environment variable that checks are given. The first field of each variant is its name.
pub enum Variable {
    /// The variable is set to this value.
    Set(&'static str, &'static str),
    /// These options are appended to any that the variable already holds.
    Extended(&'static str, &'static str),
    /// The variable names a folder that the tool has to write. In a sandbox the usual one is read-only, so the variable
    /// is pointed at a temporary one. That is empty, so it is no place for packages that were fetched earlier.
    Writable(&'static str),
    /// In a sandbox, the variable is pointed at this folder under the user's home, if it exists, for the tool to read.
    AtHome(&'static str, &'static str),
}

/// How to read one test runner's output. Every field is a pattern, in which `^` and `$` match at each line.
pub struct ReportFormat {
    /// Matches only what this runner prints. The other patterns are tried only if this one is found.
    pub mark: &'static str,
    /// Matches a test that failed. The groups, joined by spaces, make its name. A match in which no group takes part is
    /// ignored.
    pub failing: &'static str,
    /// Counts the tests that ran. Every group of every match is added up. If the pattern has no groups, each match
    /// counts as one.
    pub ran: &'static str,
    /// Counts, in the same way as `ran`, the skipped tests that `ran` includes.
    pub skipped: Option<&'static str>,
    /// Matches the message that there was no test to run, for a runner that prints no count of zero for `ran` to find.
    pub none: Option<&'static str>,
    /// Matches a line that only tells of progress, or of a test that passed. Such lines are dropped from a long output.
    pub noise: Option<&'static str>,
}

/// A package manager, which is recognised by its lock file.
pub struct Manager {
    pub lock_file: &'static str,
    /// A command that runs the tests, in place of the ecosystem's.
    pub test_command: Option<&'static str>,
    /// A command that fetches the dependencies without running their scripts.
    pub fetch_command: Option<&'static str>,
    /// A command that starts Python in the environment that it manages.
    pub python: Option<&'static str>,
}

/// Python's arguments for pytest. As a row's `test_command` it is incomplete: detection recognises it, and chooses the
/// interpreter, which is the project's virtual environment's or else the system's.
pub const PYTEST: &str = "-m pytest";
/// A pattern for the paths of Python's test modules.
pub const PYTHON_TESTS: &str = r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$";

/// The marks of tests that stand in a source file, beside the code.
#[derive(Clone, Copy)]
pub struct InlineTests {
    /// The literal text at which the tests begin. All from there to the end of the file counts as tests, so an edit to
    /// code that stands below them is taken for a changed test.
    pub begin_at: &'static str,
    /// The literal text that turns a test off.
    pub skip_mark: &'static str,
    /// A pattern for the start of one test, whose first group is the test's name.
    pub one_test: &'static str,
}
