//! Tells which files are tests ([`is_test_file`]), and which of them a piece of work has changed ([`TestEdits`]).

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::checkpoint::content::FileState;
use crate::checkpoint::delta::{Delta, FileEdit};
use crate::checkpoint::generated::is_generated;
use crate::platform::system::git_path;
use crate::platform::text::{joined, pattern};
use crate::terms::ecosystems::{ECOSYSTEMS, TEST_FOLDERS, is_among, is_lock_file};

/// How many levels below a folder [`tests_in`] searches.
const DEEPEST_TEST: usize = 5;
/// The most files and folders that [`tests_in`] looks at.
const MOST_ENTRIES: usize = 5_000;

/// Whether a path from the project's root is that of a test, of its data, or of a runner's own settings.
pub fn is_test_file(path: &Path) -> bool {
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| pattern(&joined(ECOSYSTEMS.iter().filter_map(|tools| tools.test_files), "|")));
    let is_in_a_test_folder =
        path.parent().into_iter().flatten().any(|name| TEST_FOLDERS.iter().any(|known| name == *known));
    is_in_a_test_folder || NAMES.is_match(&git_path(path).to_string_lossy())
}

/// The test files of a folder, by their paths from it. A package is searched whole, apart from the packages inside it.
/// Any other folder has only the tests that lie directly in it, or in its [`TEST_FOLDERS`].
pub fn tests_in(folder: &Path) -> Vec<String> {
    let manifests = || ECOSYSTEMS.iter().filter(|tools| !tools.is_last_resort).flat_map(|tools| tools.manifests);
    let is_package = |place: &Path| manifests().any(|manifest| place.join(manifest).exists());
    let is_searched_whole = is_package(folder);
    let is_searched = |entry: &DirEntry| {
        let Ok(inner) = entry.path().strip_prefix(folder) else { return false };
        if !entry.file_type().is_dir() {
            return true;
        }
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if is_hidden || is_generated(folder, inner) {
            return false;
        }
        let is_for_tests = TEST_FOLDERS.iter().any(|name| inner.starts_with(name));
        is_for_tests || (is_searched_whole && !is_package(entry.path()))
    };
    let walk = WalkDir::new(folder).min_depth(1).max_depth(DEEPEST_TEST).into_iter().filter_entry(is_searched);
    let files = walk.flatten().take(MOST_ENTRIES).filter(|entry| !entry.file_type().is_dir());
    let paths = files.filter_map(|file| Some(file.path().strip_prefix(folder).ok()?.to_owned()));
    paths.filter(|path| is_test_file(path)).map(|path| git_path(&path).to_string_lossy().into_owned()).collect()
}

/// The files of a piece of work, sorted into tests and the rest. All paths are from the project's root.
#[derive(Default)]
pub struct TestEdits {
    /// The test files that changed, each with what it held at the start.
    pub test_files: BTreeMap<PathBuf, FileState>,
    /// The source files in which an original test changed. No twin can separate such a test from the code.
    pub sources_with_changed_tests: Vec<PathBuf>,
    /// Whether the work changed any file that is not a test file.
    pub has_other_changes: bool,
    /// The names of the functions that the work has newly [marked as tests](marked_tests), in any file.
    new_marked_tests: BTreeSet<String>,
}

impl TestEdits {
    /// Sorts the files of some deltas, given oldest first. `scripts` are the changed scripts behind the checks, which
    /// count as test files. So does a shared file in which the settings for tests changed.
    pub fn of(root: &Path, deltas: &[&Delta], scripts: &[PathBuf]) -> Self {
        // The net edit of a path runs from its state before the first delta to its state after the last.
        let mut net: BTreeMap<PathBuf, FileEdit> = BTreeMap::new();
        for delta in deltas {
            for edit in delta.edits.iter().filter(|edit| edit.is_a_change()) {
                let file = delta.root.join(&edit.path);
                let path = file.strip_prefix(root).unwrap_or(&file).to_owned();
                net.entry(path).or_insert_with(|| edit.clone()).after.clone_from(&edit.after);
            }
        }
        net.retain(|_, edit| !edit.can_be_restored() || edit.before != edit.after);
        // If dependencies changed, a manifest is not taken for a test: putting it back would remove what the new code
        // needs.
        let has_new_dependencies = net.keys().any(|path| is_lock_file(path));
        let mut edits = Self::default();
        for (path, edit) in net {
            let [before, after] = [&edit.before, &edit.after].map(text);
            edits.new_marked_tests.extend(marked_tests(&after).difference(&marked_tests(&before)).cloned());
            let sets_tests = !has_new_dependencies
                && is_among(|tools| tools.shared_settings, &path)
                && changes_test_settings(&before, &after);
            if path.is_relative() && (is_test_file(&path) || sets_tests || scripts.contains(&path)) {
                edits.test_files.insert(path, edit.before);
                continue;
            }
            edits.has_other_changes = true;
            if changes_an_inline_test(&path, &before, &after) {
                edits.sources_with_changed_tests.push(path);
            }
        }
        edits
    }

    /// The test files of the start that were changed or removed. A new file of a runner's settings is among them, since
    /// it can change every test.
    pub fn originals(&self) -> Vec<&PathBuf> {
        static SETTINGS: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"conftest\.py$|\.(ini|toml|cfg)$|config\.\w+$|rc(\.\w+)?$"));
        let is_original = |path: &Path, before: &FileState| {
            *before != FileState::Absent || SETTINGS.is_match(&path.to_string_lossy())
        };
        self.test_files.iter().filter(|(path, before)| is_original(path, before)).map(|(path, _)| path).collect()
    }

    /// Whether the work added the test that a runner reports under this name, as far as the source alone tells.
    pub fn adds_marked_test(&self, name: &str) -> bool {
        self.new_marked_tests.contains(name.rsplit("::").next().unwrap_or(name))
    }
}

/// The names of the functions in a source that are marked as tests, as by Rust's `#[test]` or `#[tokio::test]`.
fn marked_tests(source: &str) -> BTreeSet<String> {
    static TESTS: LazyLock<Vec<Regex>> =
        LazyLock::new(|| ECOSYSTEMS.iter().filter_map(|tools| Some(pattern(tools.inline_tests?.one_test))).collect());
    TESTS.iter().flat_map(|one_test| one_test.captures_iter(source)).map(|test| test[1].to_owned()).collect()
}

fn text(state: &FileState) -> String {
    state.known().map(|content| String::from_utf8_lossy(&content.bytes).into_owned()).unwrap_or_default()
}

/// The lines of `one` that `other` lacks, ignoring indentation and trailing commas.
fn lines_only_in<'a>(one: &'a str, other: &'a str) -> impl Iterator<Item = &'a str> {
    let tidied = |line: &'a str| line.trim().trim_end_matches(',');
    let others: BTreeSet<_> = other.lines().map(tidied).collect();
    one.lines().map(tidied).filter(move |line| !others.contains(line))
}

/// Whether a line that was added to or removed from a file of settings seems to be about tests.
fn changes_test_settings(before: &str, after: &str) -> bool {
    static OF_TESTS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(\b|_|py|auto|doc)tests?\b|testpath|addopts|deselect|ignore|exclude|skip"));
    lines_only_in(before, after).chain(lines_only_in(after, before)).any(|line| OF_TESTS.is_match(line))
}

/// Whether a line of a source file's own tests has gone or changed, or a test has been marked to be ignored.
fn changes_an_inline_test(path: &Path, before: &str, after: &str) -> bool {
    let is_of = |sources: &[&str]| path.extension().is_some_and(|ending| sources.iter().any(|known| ending == *known));
    let Some(marks) = ECOSYSTEMS.iter().filter(|tools| is_of(tools.sources)).find_map(|tools| tools.inline_tests)
    else {
        return false;
    };
    let [before, after] = [before, after].map(|text| text.find(marks.begin_at).map_or("", |at| &text[at..]));
    let mut remaining = after.lines().map(str::trim);
    let keeps_every_line = before.lines().map(str::trim).all(|line| remaining.any(|kept| kept == line));
    !keeps_every_line || after.matches(marks.skip_mark).count() > before.matches(marks.skip_mark).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::content::{FileContent, FileKind};

    #[test]
    fn a_change_is_to_the_original_tests_only_where_it_could_weaken_them() {
        const INLINE: &str = "fn a() {}\n#[cfg(test)]\n#[test]\nfn one() {}\n";
        for (path, before, after, expected) in [
            ("tests/data.json", "1", "2", "test"),
            ("src/a_test.go", "1", "", "test"),
            ("src/new.test.ts", "", "1", "new test"),
            ("conftest.py", "", "collect_ignore = ['a']", "test"),
            ("pyproject.toml", "version = '1'", "version = '2'", "other"),
            ("pyproject.toml", "a = 1", "a = 1\naddopts = '-k no'", "test"),
            ("src/latest.py", "1", "2", "other"),
            ("src/lib.rs", INLINE, &format!("fn b() {{}}\n{INLINE}#[test]\nfn two() {{}}"), "other"),
            ("src/lib.rs", INLINE, &INLINE.replace("fn one", "#[ignore]\nfn one"), "inline"),
            ("src/lib.rs", INLINE, "fn a() {}", "inline"),
        ] {
            let [before, after] = [before, after].map(|text| match text {
                "" => FileState::Absent,
                text => FileState::Known(FileContent::new(FileKind::File, 0o644, text.into())),
            });
            let delta = Delta {
                root: "/p".into(),
                edits: vec![FileEdit::new(path.as_ref(), before, after)],
                ..Delta::default()
            };
            let edits = TestEdits::of("/p".as_ref(), &[&delta], &[]);
            let found = match (edits.originals().len(), edits.test_files.len(), edits.sources_with_changed_tests.len())
            {
                (1, ..) => "test",
                (_, 1, _) => "new test",
                (.., 1) => "inline",
                _ => "other",
            };
            assert_eq!(found, expected, "{path}");
        }
    }

    #[test]
    fn only_a_function_that_is_newly_marked_as_a_test_is_the_works_own() {
        let before = "fn parse(a: u8) {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn parse() {}\n";
        let added = "#[tokio::test(start_paused = true)]\n#[should_panic]\nasync fn fresh() {}";
        let [before, after] = [before.to_owned(), before.replace("u8", "u16") + added]
            .map(|text| FileState::Known(FileContent::new(FileKind::File, 0o644, text.into())));
        let delta = Delta { edits: vec![FileEdit::new("src/lib.rs".as_ref(), before, after)], ..Delta::default() };
        let edits = TestEdits::of("".as_ref(), &[&delta], &[]);
        assert!(edits.adds_marked_test("tests::fresh"));
        assert!(!edits.adds_marked_test("tests::parse"));
    }

    #[test]
    fn a_marked_test_is_found_whatever_qualifies_its_function() {
        for qualifiers in ["", "pub ", "pub async ", "const "] {
            let found = marked_tests(&format!("#[test]\n{qualifiers}fn one() {{}}\nfn helper() {{}}"));
            assert_eq!(found, BTreeSet::from(["one".to_owned()]), "{qualifiers}");
        }
    }
}
