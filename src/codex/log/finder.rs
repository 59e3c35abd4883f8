//! Which files hold a thread's log.
//!
//! A thread begins in `rollout-<time>-<thread>.jsonl`, and after each `thread/revert` goes on in a new
//! `rollout-<time>-<thread>_<id>.jsonl`. Any of them may be archived or compressed.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use walkdir::{DirEntry, WalkDir};

/// The logs in a Codex home, at one moment.
pub struct LogFiles(Vec<PathBuf>);

impl LogFiles {
    pub fn folders(codex_home: &Path) -> [PathBuf; 2] {
        ["sessions", "archived_sessions"].map(|name| codex_home.join(name))
    }

    pub fn list(codex_home: &Path) -> Self {
        let folders = Self::folders(codex_home).map(WalkDir::new);
        let paths = folders.into_iter().flatten().flatten().map(DirEntry::into_path);
        Self(paths.filter(|path| stem(path).is_some()).collect())
    }

    pub fn all(&self) -> &[PathBuf] {
        &self.0
    }

    /// Oldest first. A thread may have none, as with `--ephemeral`.
    pub fn of(&self, thread: &str) -> Vec<PathBuf> {
        let ending = format!("-{thread}");
        let is_its_own = |file: &&PathBuf| split_name(file).0.ends_with(&ending);
        Self::in_order(self.0.iter().filter(is_its_own).cloned().collect())
    }

    /// One thread's files as they were written, each once: a plain file wins over its compressed twin.
    pub fn in_order(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        // The ids rise with time. The time in a name is local, and so can fall.
        files.sort_by_cached_key(|file| (split_name(file).1.to_owned(), is_compressed(file)));
        files.dedup_by(|one, other| split_name(one).1 == split_name(other).1);
        files
    }
}

/// False only if a file is known not to have been written since a time.
pub(super) fn may_have_grown_since(file: &Path, time: Timestamp) -> bool {
    let written = || Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok();
    written().is_none_or(|written| written >= time)
}

pub(super) fn is_compressed(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "zst")
}

fn stem(file: &Path) -> Option<&str> {
    file.file_name()?.to_str()?.trim_end_matches(".zst").strip_suffix(".jsonl")
}

/// The name up to the thread's id, and the id of the continuation, which is empty for a first file.
fn split_name(file: &Path) -> (&str, &str) {
    let stem = stem(file).unwrap_or_default();
    stem.split_once('_').unwrap_or((stem, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threads_files_come_once_each_and_in_order_whatever_the_clock_did() {
        let wanted = ["b/rollout-5-t.jsonl", "a/rollout-6-t_1.jsonl.zst", "a/rollout-4-t_2.jsonl"].map(PathBuf::from);
        let others =
            ["b/rollout-5-t.jsonl.zst", "a/rollout-5-other_t.jsonl", "a/rollout-5-at.jsonl"].map(PathBuf::from);
        let files = LogFiles(others.into_iter().chain(wanted.iter().rev().cloned()).collect());
        assert_eq!(files.of("t"), wanted);
    }
}
