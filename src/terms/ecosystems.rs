//! All that we know of each language's tools, as one table: [`ECOSYSTEMS`]. Verification reads it to find, run and
//! understand a project's tests, and checkpoints read it to tell a tool's files from the user's.
//!
//! The rows are in [`table`], the columns are defined in [`columns`], and [`reports`] says how each test runner's
//! output reads.
//!
//! # Adding a language
//!
//! Write a constant of type [`Ecosystem`] in [`table`], end it with `..NOTHING` so that the columns you leave out are
//! empty, and add it to [`ECOSYSTEMS`], whose length is part of its type. `GO` is a short row to copy. A language with
//! several test runners may have a row for each, as Ruby does. Fill in the columns in this order.
//!
//! **Finding the tests.**
//!
//! - `manifests`: the files that make a folder a package, such as `go.mod`. In a monorepo, each package that changed is
//!   tested by itself.
//! - `sources`: the extensions of source files, without the dot. If the language's tools are not installed but another
//!   check ran, this row's check is left out unless such a file changed.
//! - `signs_of_tests`: the [`Sign`]s that a folder has tests, of which one is enough. A row with none never yields a
//!   check.
//! - `is_last_resort`: true if the row should give way to any other that finds tests, as `make test` does.
//!
//! **Running them.**
//!
//! - `test_command`: the usual command. It has to go on after a failure and name each failing test, or a new failure
//!   cannot be told from an old one. It usually has no network. Write [`SCRATCH`] where it needs an empty folder.
//! - `other_commands`: commands that replace the usual one when their sign shows, such as a wrapper script.
//! - `managers`: a [`Manager`] for each lock file, which may bring a test command of its own. A lock file is also left
//!   out of the diff that the judge reads.
//! - `environment`: the [`Variable`]s that the tools need, above all a writable cache. Every check gets those of every
//!   row.
//!
//! **Reading the output.**
//!
//! - `reports`: a [`ReportFormat`] for each runner, which you write in [`reports`]. Without one, a failure is compared
//!   with the task's start only by the lines that it prints.
//!
//! **Noticing that the work changed a test.**
//!
//! - `test_files`: a pattern for the paths of tests, and of settings that are only the runner's. Files in the
//!   [`TEST_FOLDERS`] count already.
//! - `shared_settings`: the files that hold the runner's settings among others, such as `pyproject.toml`.
//! - `inline_tests`: the [marks](columns::InlineTests) of tests inside a source file, if the language keeps them there.
//! - `script_launchers`: the programs that run a manifest's scripts, as `npm` does, so that an edit to one is seen.
//!
//! **Telling a tool's files from the user's.** These names match at any depth in every project, whatever its language,
//! and undo takes what a command put in such a folder to be replaceable. So list only names that a tool has made its
//! own: `node_modules` or `vendor`, but not `deps`. If the row `UNTESTED` already has one of your folders, move it to
//! your row.
//!
//! - `output`: the folders of build output, wherever they are.
//! - `output_beside_manifest`: the folders, such as `out`, that are build output only next to one of the `manifests`.
//! - `dependencies`: the folders of installed packages.
//! - `caches`: the folders that the tools make again when they are missing.
//!
//! # Testing the row
//!
//! 1. Add a case to `each_kind_of_project_has_its_command` in `src/verification/detect.rs`: a few files, and the
//!    command that they should yield.
//! 2. For a new report format, add a sample of real output to `names_and_counts_are_read_through_colour_and_prefixes`
//!    in `src/verification/test_report.rs`.
//! 3. For `test_files`, `shared_settings` or `inline_tests`, add a case to
//!    `a_change_is_to_the_original_tests_only_where_it_could_weaken_them` in `src/verification/test_files.rs`.
//! 4. Add a test to `tests/e2e/verification/ecosystems.rs` that gives a small project to
//!    `tells_a_break_from_an_old_failure`, which runs the real tools. If it needs a further toolchain, mark it
//!    `#[ignore]` as its neighbours are, and have `.ci/toolchains` install that. No row lands without this
//!    step, since a row that is wrong can fail sound work.
//!
//! Finally, add the language to the list in `docs/verification.md`.

mod columns;
mod reports;
mod table;

use std::path::Path;

pub use columns::{Ecosystem, Manager, PYTEST, PYTHON_TESTS, ReportFormat, Sign, Variable};
pub use table::ECOSYSTEMS;

/// Folders that hold only tests and their data, in any language.
pub const TEST_FOLDERS: &[&str] =
    &["test", "tests", "spec", "specs", "__tests__", "testdata", "__snapshots__", "__mocks__"];

/// The placeholder, in a test command, for an empty temporary folder. A new folder is made each time that the command
/// runs.
pub const SCRATCH: &str = "{scratch}";

/// Whether any row lists this file's or folder's name in a column, as in `is_among(|row| row.manifests, path)`.
pub fn is_among(column: fn(&Ecosystem) -> &[&str], path: &Path) -> bool {
    ECOSYSTEMS.iter().flat_map(column).any(|name| path.ends_with(name))
}

/// The package managers of all ecosystems.
pub fn managers() -> impl Iterator<Item = &'static Manager> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.managers)
}

/// Whether a path is that of any package manager's lock file.
pub fn is_lock_file(path: &Path) -> bool {
    managers().any(|manager| path.ends_with(manager.lock_file))
}
