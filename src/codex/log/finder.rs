//! Which files hold a thread's log.
//!
//! A thread begins in `rollout-<time>-<thread>.jsonl`, and after each `thread/revert` goes on in a new
//! `rollout-<time>-<thread>_<id>.jsonl`. Any of them may be archived or compressed.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use walkdir::{DirEntry, WalkDir};

use crate::platform::files::RealPath;
use crate::platform::text::joined;
use crate::terms::ThreadId;

/// The logs in a Codex home, at one moment.
pub struct LogFiles {
    files: Vec<PathBuf>,
    /// How many folders and links among them lead nowhere that can be read.
    pub unreadable: u64,
}

impl LogFiles {
    fn folders(codex_home: &Path) -> [PathBuf; 2] {
        ["sessions", "archived_sessions"].map(|name| codex_home.join(name))
    }

    pub fn list(codex_home: &Path) -> Self {
        Self::list_from(codex_home, "")
    }

    /// The files of one thread, oldest first. A thread's id tells its day, so the folders of earlier days are passed over.
    pub fn of_thread(codex_home: &Path, thread: &ThreadId) -> Vec<PathBuf> {
        let milliseconds =
            thread.as_str().get(..13).and_then(|time| i64::from_str_radix(&time.replace('-', ""), 16).ok());
        // The folders go by local time.
        let day_before = milliseconds.and_then(|time| Timestamp::from_millisecond(time - 24 * 3_600_000).ok());
        let first_day = day_before.filter(|day| *day < Timestamp::now()).map(|day| day.strftime("%Y%m%d").to_string());
        Self::list_from(codex_home, &first_day.unwrap_or_default()).of(thread)
    }

    /// Takes the first day's digits, as in `20270102`.
    fn list_from(codex_home: &Path, first_day: &str) -> Self {
        let mut listed = Self { files: Vec::new(), unreadable: 0 };
        for folder in Self::folders(codex_home).iter().filter(|folder| folder.symlink_metadata().is_ok()) {
            let is_earlier = |entry: &DirEntry| {
                let date =
                    joined(entry.path().strip_prefix(folder).into_iter().flatten().map(|name| name.display()), "");
                date.bytes().all(|byte| byte.is_ascii_digit())
                    && first_day.get(..date.len()).is_some_and(|first| *date < *first)
            };
            for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|entry| !is_earlier(entry)) {
                match entry {
                    Ok(entry) => listed.files.extend(Some(entry.into_path()).filter(|path| stem(path).is_some())),
                    Err(error) => listed.unreadable += u64::from(error.loop_ancestor().is_none()),
                }
            }
        }
        listed
    }

    pub fn all(&self) -> &[PathBuf] {
        &self.files
    }

    /// Oldest first. A thread may have none, as with `--ephemeral`.
    pub fn of(&self, thread: &ThreadId) -> Vec<PathBuf> {
        let ending = format!("-{thread}");
        let is_its_own = |file: &&PathBuf| split_name(file).0.ends_with(&ending);
        Self::in_order(self.files.iter().filter(is_its_own).cloned().collect())
    }

    /// One thread's files as they were written, each once: a plain file wins over its compressed twin.
    pub fn in_order(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        // The ids rise with time. The time in a name is local, and so can fall.
        files.sort_by_cached_key(|file| (split_name(file).1.to_owned(), is_compressed(file)));
        files.dedup_by(|one, other| split_name(one).1 == split_name(other).1);
        files
    }
}

/// The real paths of the logs, the memories and the databases in a Codex home, which tell what past sessions did.
pub fn places_of_the_past(codex_home: &Path) -> Vec<PathBuf> {
    let entries = codex_home.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let tells = |path: &PathBuf| {
        path.ends_with("memories") || path.extension().is_some_and(|ending| ending == "sqlite" || ending == "jsonl")
    };
    LogFiles::folders(codex_home)
        .into_iter()
        .chain(entries.filter(tells))
        .filter_map(|path| path.real_path().ok())
        .collect()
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
        let files = LogFiles { files: others.into_iter().chain(wanted.iter().rev().cloned()).collect(), unreadable: 0 };
        assert_eq!(files.of(&"t".into()), wanted);
    }
}
