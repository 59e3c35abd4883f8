//! Finds the files that hold a thread's log.
//!
//! A thread begins in `rollout-<time>-<thread>.jsonl`, and after each `thread/revert` goes on in a new
//! `rollout-<time>-<thread>_<id>.jsonl`. Any of them may be archived or compressed.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use walkdir::{DirEntry, WalkDir};

use crate::platform::files::RealPath;
use crate::platform::text::joined;
use crate::terms::ThreadId;

/// A listing of the log files in a Codex home, taken at one moment.
pub struct LogFiles {
    files: Vec<PathBuf>,
    /// How many folders and links could not be read while listing.
    pub unreadable: u64,
}

impl LogFiles {
    /// Lists every log file, archived or not.
    pub fn list(codex_home: &Path) -> Self {
        Self::list_from(codex_home, "")
    }

    /// The files of one thread, oldest first. This is quicker than [`Self::list`]: a thread's id tells its day, so the
    /// folders of earlier days are passed over.
    pub fn of_thread(codex_home: &Path, thread: &ThreadId) -> Vec<PathBuf> {
        Self::list_from(codex_home, &first_day_of(thread).unwrap_or_default()).of(thread)
    }

    /// Lists the log files, except those in the folders of days before `first_day`, which is written as in `20270102`.
    /// An empty `first_day` excludes none.
    fn list_from(codex_home: &Path, first_day: &str) -> Self {
        let mut listed = Self { files: Vec::new(), unreadable: 0 };
        for folder in Self::folders(codex_home).iter().filter(|folder| folder.symlink_metadata().is_ok()) {
            // A folder's path is a year, a month and a day, or the start of those.
            let is_earlier = |entry: &DirEntry| {
                let date =
                    joined(entry.path().strip_prefix(folder).into_iter().flatten().map(|name| name.display()), "");
                date.bytes().all(|byte| byte.is_ascii_digit())
                    && first_day.get(..date.len()).is_some_and(|first| *date < *first)
            };
            for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|entry| !is_earlier(entry)) {
                match entry {
                    Ok(entry) if stem(entry.path()).is_some() => listed.files.push(entry.into_path()),
                    Err(error) if error.loop_ancestor().is_none() => listed.unreadable += 1,
                    // Other files are no logs, and a link back to a folder above hides none.
                    _ => {}
                }
            }
        }
        listed
    }

    pub fn all(&self) -> &[PathBuf] {
        &self.files
    }

    /// The listed files of one thread, oldest first. A thread may have none, as with `--ephemeral`.
    pub fn of(&self, thread: &ThreadId) -> Vec<PathBuf> {
        let ending = format!("-{thread}");
        let is_its_own = |file: &&PathBuf| split_name(file).0.ends_with(&ending);
        Self::in_order(self.files.iter().filter(is_its_own).cloned().collect())
    }

    /// Puts one thread's files in the order in which they were written. If a file is there both plain and compressed,
    /// only the plain one is kept.
    pub fn in_order(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        // Files are sorted by the continuation's id, which rises with time. The time in a name is local, and can fall.
        files.sort_by_cached_key(|file| (split_name(file).1.to_owned(), is_compressed(file)));
        files.dedup_by(|one, other| split_name(one).1 == split_name(other).1);
        files
    }

    fn folders(codex_home: &Path) -> [PathBuf; 2] {
        ["sessions", "archived_sessions"].map(|name| codex_home.join(name))
    }
}

/// The real paths of the logs, the memories and the databases in a Codex home, which tell what past sessions did.
pub fn history_paths(codex_home: &Path) -> Vec<PathBuf> {
    let entries = codex_home.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let tells_of_the_past = |path: &PathBuf| {
        path.ends_with("memories") || path.extension().is_some_and(|ending| ending == "sqlite" || ending == "jsonl")
    };
    LogFiles::folders(codex_home)
        .into_iter()
        .chain(entries.filter(tells_of_the_past))
        .filter_map(|path| path.real_path().ok())
        .collect()
}

/// Whether a file may have been written since a time. True also if that cannot be told.
pub(super) fn may_have_grown_since(file: &Path, time: Timestamp) -> bool {
    let written = || Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok();
    written().is_none_or(|written| written >= time)
}

pub(super) fn is_compressed(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "zst")
}

/// The earliest day whose folder can hold a thread's log, as in `20270102`. `None` if the id tells no time in the past.
fn first_day_of(thread: &ThreadId) -> Option<String> {
    // The id is a UUID of version 7, which begins with the milliseconds since the epoch.
    let milliseconds = i64::from_str_radix(&thread.as_str().get(..13)?.replace('-', ""), 16).ok()?;
    // The folders go by local time, which may be a day behind.
    let day_before = Timestamp::from_millisecond(milliseconds - 24 * 3_600_000).ok()?;
    (day_before < Timestamp::now()).then(|| day_before.strftime("%Y%m%d").to_string())
}

/// A log file's name without `.jsonl` or `.jsonl.zst`. `None` for any other file.
fn stem(file: &Path) -> Option<&str> {
    file.file_name()?.to_str()?.trim_end_matches(".zst").strip_suffix(".jsonl")
}

/// Splits a log file's name after the thread's id. The second part is the id of the continuation, which is empty for a
/// thread's first file.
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
