//! Reads the files that were written and turns them into edits, within bounds on how much content is held.

use std::hash::{DefaultHasher, Hash};
use std::path::Path;

use super::content::{FileState, SAMPLE_BYTES, is_binary};
use super::delta::{FileEdit, Omission};
use super::listing::{FileStat, FileStats, LARGEST_FILE};
use crate::terms::ecosystems;

/// How much new content is held for the edits of one work tree.
const MOST_BYTES_READ: u64 = 32 << 20;
/// The most written files of one ignored folder that are named one by one. More are a build's output or installed
/// packages, and only the folder is named.
const MOST_NAMED_OF_A_FOLDER: usize = 20;
/// How many bytes of ignored files the judge may be shown from one work tree.
const MOST_IGNORED_TEXT: u64 = 40_000;

/// Gathers the edits of one work tree, and decides for each whether the judge can be shown it. Paths are relative to
/// the work tree.
#[derive(Default)]
pub struct EditCollector {
    pub edits: Vec<FileEdit>,
    /// The edits for [`Delta::previews`](super::delta::Delta::previews).
    pub previews: Vec<FileEdit>,
    /// A digest of the changed files whose content is unknown.
    pub fingerprint: DefaultHasher,
    bytes_read: u64,
    ignored_bytes_read: u64,
}

impl EditCollector {
    /// Reads a file that may have changed, and adds an edit unless it equals `before`. `stat` is `None` if the file is
    /// gone.
    pub fn add(&mut self, root: &Path, path: &Path, stat: Option<&FileStat>, before: FileState) {
        let size = stat.map_or(0, |stat| stat.stamp.bytes);
        let fits = size <= LARGEST_FILE && self.bytes_read + size <= MOST_BYTES_READ;
        let limit = if fits { LARGEST_FILE } else { SAMPLE_BYTES as u64 };
        let Ok(read) = stat.map(|stat| stat.read(&root.join(path), limit)).transpose() else {
            return self.add_name_only(path, Omission::Unreadable, stat.map(|stat| stat.stamp));
        };
        let sides = [before.known(), read.as_ref()];
        let has_content = sides.iter().any(Option::is_some);
        let omission = if has_content && sides.iter().flatten().all(|content| is_binary(path, &content.bytes)) {
            Some(Omission::Binary)
        } else if ecosystems::is_lock_file(path) {
            Some(Omission::LockFile)
        } else if !fits {
            Some(Omission::TooLarge)
        } else if before == FileState::Unknown {
            Some(Omission::EarlierContentUnknown)
        } else {
            None
        };
        let after = if fits { read.map_or(FileState::Absent, FileState::Known) } else { FileState::Unknown };
        if fits && before == after {
            return;
        }
        if fits {
            self.bytes_read += size;
        } else {
            stat.map(|stat| stat.stamp).hash(&mut self.fingerprint);
        }
        self.edits.push(FileEdit { omission, ..FileEdit::new(path, before, after) });
    }

    /// Adds a path without its content. `state` goes into the fingerprint, so that a further write to the path shows.
    pub fn add_name_only(&mut self, path: &Path, why: Omission, state: impl Hash) {
        state.hash(&mut self.fingerprint);
        self.edits.push(FileEdit::name_only(path, why));
    }

    /// Adds the files that were written at or under one ignored path. The judge gets a preview of a few small
    /// texts among those that the task made, which `is_new` tells.
    pub fn add_ignored(
        &mut self,
        root: &Path,
        ignored: &Path,
        written: FileStats,
        is_new: impl Fn(&Path, &FileStat) -> bool,
    ) {
        if written.len() > MOST_NAMED_OF_A_FOLDER {
            return self.add_name_only(ignored, Omission::Ignored, ());
        }
        for (path, stat) in written {
            if self.ignored_bytes_read + stat.stamp.bytes <= MOST_IGNORED_TEXT
                && is_new(&path, &stat)
                && let Ok(content) = stat.read(&root.join(&path), MOST_IGNORED_TEXT)
                && !is_binary(&path, &content.bytes)
            {
                self.ignored_bytes_read += stat.stamp.bytes;
                self.previews.push(FileEdit::new(&path, FileState::Absent, FileState::Known(content)));
            }
            self.add_name_only(&path, Omission::Ignored, ());
        }
    }
}
