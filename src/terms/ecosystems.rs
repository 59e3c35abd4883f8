//! All that we know of each language's tools. The rows are in [`table`], and what their test runners print in [`reports`].

mod columns;
mod reports;
mod table;

use std::path::Path;

pub use columns::{Ecosystem, Manager, PYTEST, PYTHON_TESTS, ReportFormat, Sign, Variable};
pub use table::ECOSYSTEMS;

/// Folders that hold only tests and their data, in any language.
pub const TEST_FOLDERS: &[&str] =
    &["test", "tests", "spec", "specs", "__tests__", "testdata", "__snapshots__", "__mocks__"];

/// Stands in a command for an empty temporary folder, which is made for each run of it.
pub const SCRATCH: &str = "{scratch}";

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
