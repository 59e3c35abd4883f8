//! What an attempt did to the files: each path's state before and after. Stored, it is a checkpoint.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::content::{FileContent, FileState};
use super::refs::MovedRef;

/// Its paths are relative to the root, or absolute if they lie outside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub root: PathBuf,
    /// The other folders that the session could write to.
    pub other_roots: Vec<PathBuf>,
    pub edits: Vec<FileEdit>,
    /// The folders that came or went with the files in them.
    pub folders: Vec<Folder>,
    pub moved_refs: Vec<MovedRef>,
    /// The ids of those that the task made.
    pub commits: Vec<String>,
    /// Ignored files and git's settings, as far as the judge may see them. Either can hold a key, so none is stored.
    #[serde(skip)]
    pub glimpses: Vec<FileEdit>,
    /// A digest of the files whose content is unknown.
    pub fingerprint: u64,
    /// What `HEAD` pointed to when the attempt ended: the name of a branch's ref, or a commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// Whether every command of the task was one that Codex takes for a read, which suggests that the edits are another's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub seems_only_read: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: FileState,
    pub after: FileState,
    pub omission: Option<Omission>,
    /// Whether the agent's own patches, and nothing else, lead from the one state to the other.
    pub is_proven: bool,
    /// A sign that what the path holds afterwards was not made by the task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
}

/// Where a file's content may have come from, if not from the task.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    /// The file was created or last modified before the task began, so it was moved, unpacked or compressed here.
    OlderThanTheTask {
        /// If it lay at another path of the project at the start, the [digest](FileContent::digest) of what it held there.
        held: Option<u64>,
    },
    /// Another task patched the file too, and its part cannot be told apart.
    PatchedByAnotherTask,
}

/// A folder that came or went, with its mode on the side on which it is there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: Option<u32>,
    pub after: Option<u32>,
}

/// Why the judge is only told of a file that was written, or is not shown all of it. The gravest come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    TooLarge,
    Unreadable,
    NewRepository,
    /// The diff has the file as if it were new.
    EarlierContentUnknown,
    OutsideTheWorkspace,
    /// The config or a hook.
    GitSettings,
    IgnoredAndRemoved,
    IgnoredAndEmptied,
    /// The file was moved here from a path that cannot be restored.
    MovedHere,
    Binary,
    LockFile,
    Ignored,
    /// A folder that may or may not have been written to.
    IgnoredAndNotSearched,
}

impl Omission {
    /// Whether text that belongs to the work goes unseen, which rules out a PASS.
    pub fn leaves_a_gap(self) -> bool {
        self <= Self::GitSettings
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::TooLarge | Self::Binary | Self::LockFile => "too large to keep",
            Self::Unreadable => "it could not be read",
            Self::NewRepository => "a new repository",
            Self::EarlierContentUnknown => "what it held before was not kept",
            Self::OutsideTheWorkspace => "outside the workspace",
            Self::GitSettings => "git's own file",
            Self::IgnoredAndRemoved => "removed, and git ignores it",
            Self::IgnoredAndEmptied => "emptied, and git ignores it",
            Self::MovedHere => "moved here, and no other copy is kept",
            Self::Ignored | Self::IgnoredAndNotSearched => "git ignores it",
        }
    }
}

impl FileEdit {
    pub fn new(path: &Path, before: FileState, after: FileState) -> Self {
        Self { path: path.into(), before, after, omission: None, is_proven: false, provenance: None }
    }

    /// An edit of which only the path is known.
    pub fn named(path: &Path, why: Omission) -> Self {
        Self { omission: Some(why), ..Self::new(path, FileState::Unknown, FileState::Unknown) }
    }

    pub fn with_its_omission(&self) -> String {
        let why = self.omission.unwrap_or(Omission::EarlierContentUnknown);
        format!("{} ({})", self.path.display(), why.explanation())
    }

    pub fn can_be_restored(&self) -> bool {
        self.before != FileState::Unknown && self.after != FileState::Unknown
    }

    /// Whether content is gone from this path that no checkpoint holds.
    pub fn is_a_loss(&self) -> bool {
        let is_gone = self.after == FileState::Absent || self.after.known().is_some_and(|after| after.bytes.is_empty());
        matches!(self.omission, Some(Omission::IgnoredAndRemoved | Omission::IgnoredAndEmptied))
            || (self.before == FileState::Unknown && is_gone)
    }

    /// Running a project's tests writes ignored files, and is no change to it.
    pub fn is_a_change(&self) -> bool {
        !matches!(self.omission, Some(Omission::Ignored | Omission::IgnoredAndNotSearched))
    }
}

impl Delta {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.edits.iter().filter(|edit| edit.is_a_change()).map(|edit| &edit.path)
    }

    pub fn is_empty(&self) -> bool {
        self.files().next().is_none() && self.moved_refs.iter().all(MovedRef::is_remote)
    }

    /// Keeps only some of the edits, with the glimpses and the folders that belong to those.
    pub fn retain(&mut self, is_kept: impl FnMut(&FileEdit) -> bool) {
        self.edits.retain(is_kept);
        let places: HashSet<_> = self.edits.iter().flat_map(|edit| edit.path.ancestors()).collect();
        self.glimpses.retain(|glimpse| places.contains(&*glimpse.path));
        self.folders.retain(|folder| places.contains(&*folder.path));
    }

    /// The way back.
    pub fn reversed(mut self) -> Self {
        self.edits.iter_mut().for_each(|edit| std::mem::swap(&mut edit.before, &mut edit.after));
        self.folders.iter_mut().for_each(|folder| std::mem::swap(&mut folder.before, &mut folder.after));
        self
    }

    /// The watched folder that a path lies in.
    pub fn root_of(&self, path: &Path) -> &Path {
        self.other_roots.iter().filter(|root| path.starts_with(root)).max().unwrap_or(&self.root)
    }

    /// Always in the same order.
    pub(super) fn contents(&mut self) -> impl Iterator<Item = &mut FileContent> {
        let states = self.edits.iter_mut().flat_map(|edit| [&mut edit.before, &mut edit.after]);
        states.filter_map(|state| if let FileState::Known(content) = state { Some(content) } else { None })
    }
}

/// A file's name need not be UTF-8, as JSON has to be.
mod any_path {
    use std::path::{Path, PathBuf};

    use percent_encoding::{CONTROLS, percent_decode_str, percent_encode};
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::platform::system::os_string;

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&percent_encode(path.as_os_str().as_encoded_bytes(), &const { CONTROLS.add(b'%') }))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<PathBuf, D::Error> {
        Ok(os_string(&percent_decode_str(&String::deserialize(source)?).collect::<Vec<u8>>()).into())
    }
}
