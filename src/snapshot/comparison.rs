//! From the files that were written to what the judge is shown of them, and what it is only told.

use std::hash::{DefaultHasher, Hash};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::content::{SAMPLE, is_binary};
use super::listing::{Files, Found, LARGEST_FILE};
use super::patch::Edit;
use super::start::Before;

/// How much new text is held for one diff.
const MOST_READ: u64 = 32 << 20;
/// More new files than this in one ignored folder are a build's output, or installed packages.
const MOST_SHOWN_OF_A_FOLDER: usize = 20;
const MOST_IGNORED_TEXT: u64 = 40_000;

/// Paths are relative to the work tree.
#[derive(Default)]
pub struct Comparison {
    /// Ignored files are not among them.
    pub paths: Vec<PathBuf>,
    pub edits: Vec<Edit>,
    /// Apart from the others, since they are shown only if there is room.
    pub ignored_edits: Vec<Edit>,
    pub unshown: Vec<(PathBuf, Omission)>,
    /// Of the changed files that are not shown.
    pub fingerprint: DefaultHasher,
    bytes_read: u64,
    ignored_bytes_read: u64,
}

/// Why a file that was written is not in the diff, or not all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    TooLarge,
    Unreadable,
    NewRepository,
    /// The diff has the file as if it were new.
    EarlierContentUnknown,
    Binary,
    Ignored,
    /// A folder that may or may not have been written to.
    IgnoredAndNotSearched,
}

impl Omission {
    /// Whether text that belongs to the project goes unseen, which rules out a PASS.
    pub fn leaves_a_gap(self) -> bool {
        match self {
            Self::TooLarge | Self::Unreadable | Self::NewRepository | Self::EarlierContentUnknown => true,
            Self::Binary | Self::Ignored | Self::IgnoredAndNotSearched => false,
        }
    }
}

impl Comparison {
    /// Adds a file that may have changed.
    pub fn add(&mut self, root: &Path, path: &Path, found: Option<&Found>, before: Before) {
        let size = found.map_or(0, |found| found.stamp.bytes);
        let fits = size <= LARGEST_FILE && self.bytes_read + size <= MOST_READ;
        let limit = if fits { LARGEST_FILE } else { SAMPLE as u64 };
        let Ok(now) = found.map(|found| found.read(&root.join(path), limit)).transpose() else {
            return self.omit(path, Omission::Unreadable, found.map(|found| found.stamp));
        };
        let is_the_same = match &before {
            Before::Absent => now.is_none(),
            Before::Known(content) => fits && now.as_ref() == Some(content),
            Before::Unknown => false,
        };
        if is_the_same {
            return;
        }
        let is_unknown = before == Before::Unknown;
        let before = before.known();
        let mut sides = before.iter().chain(&now).peekable();
        if sides.peek().is_some() && sides.all(|content| is_binary(path, &content.bytes)) {
            return self.omit(path, Omission::Binary, (now, found.filter(|_| !fits).map(|found| found.stamp)));
        }
        if !fits {
            return self.omit(path, Omission::TooLarge, found.map(|found| found.stamp));
        }
        if is_unknown {
            self.unshown.push((path.into(), Omission::EarlierContentUnknown));
        }
        self.bytes_read += size;
        self.paths.push(path.into());
        self.edits.push(Edit { path: path.into(), before, now });
    }

    pub fn omit(&mut self, path: &Path, why: Omission, state: impl Hash) {
        state.hash(&mut self.fingerprint);
        self.paths.push(path.into());
        self.unshown.push((path.into(), why));
    }

    /// Adds the files that were written at or under one ignored path. A few small texts are shown, as new files.
    pub fn add_ignored(&mut self, root: &Path, ignored: &Path, written: Files) {
        if written.len() > MOST_SHOWN_OF_A_FOLDER {
            return self.unshown.push((ignored.into(), Omission::Ignored));
        }
        for (path, found) in written {
            if self.ignored_bytes_read + found.stamp.bytes <= MOST_IGNORED_TEXT
                && let Ok(content) = found.read(&root.join(&path), MOST_IGNORED_TEXT)
                && !is_binary(&path, &content.bytes)
            {
                self.ignored_bytes_read += found.stamp.bytes;
                self.ignored_edits.push(Edit { path: path.clone(), before: None, now: Some(content) });
            }
            self.unshown.push((path, Omission::Ignored));
        }
    }
}
