//! Lists the commits of a repository, and makes a task of each one that changed both code and tests.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use crate::bench::compare::tasks::{BenchTask, Solution};
use crate::checkpoint::git::run_in;
use crate::platform::text::{pattern, shortened};

const MOST_COMMITS: &str = "--max-count=5000";
/// The most files that a task's commit may change. A larger commit is an import or a sweep, which its message does not
/// describe.
const MOST_FILES: usize = 50;
const LONGEST_PROMPT: usize = 8_000;

/// The commits of a repository that could be tasks.
pub struct CommitHistory {
    /// The repository's top folder.
    root: String,
    /// The folder that the user named, relative to the repository's top.
    pub subfolder: PathBuf,
    /// The ids of the commits that touch that folder, newest first. Each has one parent: a merge repeats other commits,
    /// and a root has nothing to start from.
    pub commits: Vec<String>,
}

/// What a changed file is for, as far as its path tells.
#[derive(Clone, Copy, Debug, PartialEq)]
enum FileRole {
    Test,
    Prose,
    Code,
}

impl CommitHistory {
    pub async fn read(folder: &Path) -> Result<Self> {
        let ask = async |arguments: &[&str]| {
            let output = run_in(folder, arguments).await.and_then(|bytes| Ok(String::from_utf8(bytes)?));
            let output = output.with_context(|| {
                format!("cannot read the history of {}; name a git repository that has commits", folder.display())
            });
            anyhow::Ok(output?.trim_end_matches('\n').to_owned())
        };
        let root = ask(&["rev-parse", "--show-toplevel"]).await?;
        let subfolder = ask(&["rev-parse", "--show-prefix"]).await?.into();
        let list =
            ["rev-list", "--full-history", "--min-parents=1", "--max-parents=1", MOST_COMMITS, "HEAD", "--", "."];
        Ok(Self { root, subfolder, commits: ask(&list).await?.lines().map(Into::into).collect() })
    }

    /// Makes a task of a commit, with no checks yet. `None` unless the commit changed both code and tests, in at most
    /// [`MOST_FILES`] files.
    pub async fn task(&self, commit: &str) -> Result<Option<BenchTask>> {
        let root = Path::new(&self.root);
        let names = run_in(root, &["diff-tree", "-r", "-z", "--name-only", "--no-commit-id", commit]).await?;
        // A task file is TOML, which cannot name a path that is not UTF-8.
        let Ok(names) = String::from_utf8(names) else { return Ok(None) };
        let paths: Vec<&str> = names.split_terminator('\0').collect();
        let has = |role| paths.iter().any(|path| role_of(path) == role);
        if paths.len() > MOST_FILES || !has(FileRole::Test) || !has(FileRole::Code) {
            return Ok(None);
        }
        let show = ["log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%P%n%B", commit, "--"];
        let shown = String::from_utf8_lossy(&run_in(root, &show).await?).into_owned();
        let Some((parent, message)) = shown.trim().split_once('\n') else { return Ok(None) };
        let (hidden, reference) =
            paths.iter().map(PathBuf::from).partition(|path| role_of(&path.to_string_lossy()) == FileRole::Test);
        Ok(Some(BenchTask {
            id: commit.chars().take(12).collect(),
            prompt: shortened(message.trim(), LONGEST_PROMPT),
            repository: Some(self.root.clone()),
            commit: Some(parent.into()),
            solution: Some(Solution { commit: commit.into(), hidden, reference }),
            ..BenchTask::default()
        }))
    }
}

fn role_of(path: &str) -> FileRole {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) (^|/) ([Tt]ests?|specs?|e2e|testdata|__tests__|__snapshots__|__mocks__) /
            | (^|/) (test[_-][^/]*|conftest\.py)$
            | (^|[/._-]) (tests?|spec) \.\w+$
            | \w Tests? \.\w+$",
        )
    });
    static PROSE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^docs?/|\.(md|rst|adoc)$|(^|/)(CHANGE[A-Z]+|NEWS)[^/]*$"));
    if TEST.is_match(path) {
        FileRole::Test
    } else if PROSE.is_match(path) {
        FileRole::Prose
    } else {
        FileRole::Code
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_told_by_the_conventions_of_each_language() {
        for (role, paths) in [
            (
                FileRole::Test,
                "tests/a.rs src/a/tests.rs a_test.go a/testdata/b.md test_a.py a.spec.ts test.js ATest.java",
            ),
            (FileRole::Code, "src/latest.rs contest/a.py attest_a.py src/testing.go Cargo.toml src/inspect.js"),
            (FileRole::Prose, "README.md docs/a.html CHANGES.txt"),
        ] {
            for path in paths.split(' ') {
                assert_eq!(role_of(path), role, "{path}");
            }
        }
    }
}
