//! From the files that were written to their edits, within bounds.

use std::hash::{DefaultHasher, Hash};
use std::path::Path;

use super::content::{FileState, SAMPLE, is_binary};
use super::delta::{FileEdit, Omission};
use super::listing::{Found, FoundFiles, LARGEST_FILE};
use crate::terms::ecosystems;

/// How much new content is held for one delta.
const MOST_READ: u64 = 32 << 20;
/// More files than this written in one ignored folder are a build's output, or installed packages.
const MOST_NAMED_OF_A_FOLDER: usize = 20;
const MOST_IGNORED_TEXT: u64 = 40_000;

/// Paths are relative to the work tree.
#[derive(Default)]
pub struct EditCollector {
    pub edits: Vec<FileEdit>,
    pub glimpses: Vec<FileEdit>,
    /// A digest of the changed files whose content is unknown.
    pub fingerprint: DefaultHasher,
    bytes_read: u64,
    ignored_bytes_read: u64,
}

impl EditCollector {
    /// Adds a file that may have changed.
    pub fn add(&mut self, root: &Path, path: &Path, found: Option<&Found>, before: FileState) {
        let size = found.map_or(0, |found| found.stamp.bytes);
        let fits = size <= LARGEST_FILE && self.bytes_read + size <= MOST_READ;
        let limit = if fits { LARGEST_FILE } else { SAMPLE as u64 };
        let Ok(read) = found.map(|found| found.read(&root.join(path), limit)).transpose() else {
            return self.name(path, Omission::Unreadable, found.map(|found| found.stamp));
        };
        let mut sides = before.known().into_iter().chain(&read).peekable();
        let omission = if sides.peek().is_some() && sides.all(|content| is_binary(path, &content.bytes)) {
            Some(Omission::Binary)
        } else if ecosystems::is_lock_file(path) {
            Some(Omission::LockFile)
        } else if !fits {
            Some(Omission::TooLarge)
        } else {
            (before == FileState::Unknown).then_some(Omission::EarlierContentUnknown)
        };
        let after = if fits { read.map_or(FileState::Absent, FileState::Known) } else { FileState::Unknown };
        if fits && before == after {
            return;
        }
        if fits {
            self.bytes_read += size;
        } else {
            found.map(|found| found.stamp).hash(&mut self.fingerprint);
        }
        self.edits.push(FileEdit { omission, ..FileEdit::new(path, before, after) });
    }

    pub fn name(&mut self, path: &Path, why: Omission, state: impl Hash) {
        state.hash(&mut self.fingerprint);
        self.edits.push(FileEdit::named(path, why));
    }

    /// Adds the files that were written at or under one ignored path. The judge gets a few small texts, as if new.
    pub fn add_ignored(&mut self, root: &Path, ignored: &Path, written: FoundFiles) {
        if written.len() > MOST_NAMED_OF_A_FOLDER {
            return self.name(ignored, Omission::Ignored, ());
        }
        for (path, found) in written {
            if self.ignored_bytes_read + found.stamp.bytes <= MOST_IGNORED_TEXT
                && let Ok(content) = found.read(&root.join(&path), MOST_IGNORED_TEXT)
                && !is_binary(&path, &content.bytes)
            {
                self.ignored_bytes_read += found.stamp.bytes;
                self.glimpses.push(FileEdit::new(&path, FileState::Absent, FileState::Known(content)));
            }
            self.name(&path, Omission::Ignored, ());
        }
    }
}
