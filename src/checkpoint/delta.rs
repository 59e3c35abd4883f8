//! Defines [`Delta`], the record of what an attempt did to the files. The serde names here are a stored format.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::content::{FileContent, FileState};
use super::refs::MovedRef;

/// A difference between two states of the files: each changed path with its whole content before and after, so that it
/// can be applied in either direction.
///
/// A [`Snapshot`](super::take::Snapshot) makes one of what a task has done, and stored it is a checkpoint. The steps of
/// an undo are a delta too. Paths are relative to the root, or absolute if they lie outside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    /// The project's folder.
    pub root: PathBuf,
    /// The other folders that the task could write to.
    pub other_roots: Vec<PathBuf>,
    pub edits: Vec<FileEdit>,
    /// The folders that came or went with the files in them.
    pub folders: Vec<FolderEdit>,
    pub moved_refs: Vec<MovedRef>,
    /// The ids of the commits that the task made.
    pub commits: Vec<String>,
    /// Edits of ignored files and of git's settings, as far as the judge may see them. Either can hold a key, so none
    /// is stored.
    #[serde(skip)]
    pub previews: Vec<FileEdit>,
    /// A digest of the files whose content is unknown.
    pub fingerprint: u64,
    /// What `HEAD` pointed to when the attempt ended: the name of a branch's ref, or a commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// Whether every command of the task was one that Codex takes for a read, which suggests that someone else made the
    /// edits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub seems_only_read: bool,
}

/// One path of a [`Delta`], with its state before and after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: FileState,
    pub after: FileState,
    /// Why the judge is not shown this edit in full, or `None` if it is.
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
        /// The [digest](FileContent::digest) of what the file held at the start, if it then lay at another path of the
        /// project. An undo that puts this content back may delete the file. `None` if the content came from anywhere
        /// else.
        held: Option<u64>,
    },
    /// Another task patched the file too, and its part cannot be told apart.
    PatchedByAnotherTask,
}

/// A folder that was created or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FolderEdit {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    /// The folder's mode before, or `None` if it was not there.
    pub before: Option<u32>,
    /// The folder's mode afterwards, or `None` if it is gone.
    pub after: Option<u32>,
}

/// Why the judge is only told of a file that was written, or is not shown all of it. For an edit with an unknown state,
/// this is also why it cannot be restored.
///
/// The variants are ordered from the gravest, and [`Self::leaves_a_gap`] depends on that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    /// The file is text of over 8 MB, or came after the limit on all content read was reached.
    TooLarge,
    /// The file, or a whole writable folder, could not be read.
    Unreadable,
    /// The path is a repository that the task created inside the project.
    NewRepository,
    /// What the file held before is unknown: it was not copied, or a merge brought it in through a filter such as LFS.
    /// If its content now is known, the diff has it as if it were new.
    EarlierContentUnknown,
    /// A patch wrote the file outside every watched folder.
    OutsideTheWorkspace,
    /// The file is git's config or a hook. It is never stored, but the judge gets its diff from [`Delta::previews`],
    /// and then nothing goes unseen.
    GitSettings,
    /// An ignored file or folder was removed.
    IgnoredAndRemoved,
    /// An ignored file that had content is now empty.
    IgnoredAndEmptied,
    /// The file was moved here from a path that cannot be restored.
    MovedHere,
    Binary,
    /// The file is a package manager's lock file, whose diff would crowd out the source.
    LockFile,
    /// The path is ignored by an older rule, or is ignored and looks like a tool's. The judge may get a preview of it.
    Ignored,
    /// The path is an ignored folder of over 100,000 files, which may or may not have been written to.
    IgnoredAndNotSearched,
}

impl Omission {
    /// Whether text that belongs to the work goes unseen, which rules out a PASS.
    pub fn leaves_a_gap(self) -> bool {
        self <= Self::GitSettings
    }

    /// The reason in words, for telling the user why a path cannot be restored or put in a patch.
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
    pub fn name_only(path: &Path, why: Omission) -> Self {
        Self { omission: Some(why), ..Self::new(path, FileState::Unknown, FileState::Unknown) }
    }

    /// The path for the user to read, followed in brackets by why its content is not known.
    pub fn with_its_omission(&self) -> String {
        let why = match self.omission {
            // Being binary or a lock file keeps a file out of the judge's diff, but not out of the checkpoint.
            Some(Omission::Binary | Omission::LockFile) if self.after != FileState::Unknown => {
                Omission::EarlierContentUnknown
            }
            Some(omission) => omission,
            None => Omission::EarlierContentUnknown,
        };
        format!("{} ({})", self.path.display(), why.explanation())
    }

    /// Whether both states are known, without which the path is never written.
    pub fn can_be_restored(&self) -> bool {
        self.before != FileState::Unknown && self.after != FileState::Unknown
    }

    /// Whether content is gone from this path that no checkpoint holds.
    pub fn is_a_loss(&self) -> bool {
        let is_gone = self.after == FileState::Absent || self.after.known().is_some_and(|after| after.bytes.is_empty());
        matches!(self.omission, Some(Omission::IgnoredAndRemoved | Omission::IgnoredAndEmptied))
            || (self.before == FileState::Unknown && is_gone)
    }

    /// Whether the edit counts as a change to the project. Writing an ignored file does not, since running the tests
    /// does that too.
    pub fn is_a_change(&self) -> bool {
        !matches!(self.omission, Some(Omission::Ignored | Omission::IgnoredAndNotSearched))
    }
}

impl Delta {
    /// The paths of the edits that [count as a change](FileEdit::is_a_change).
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.edits.iter().filter(|edit| edit.is_a_change()).map(|edit| &edit.path)
    }

    /// Whether nothing changed, apart from ignored files that were written and the branches of remotes.
    pub fn is_empty(&self) -> bool {
        self.files().next().is_none() && self.moved_refs.iter().all(MovedRef::is_remote)
    }

    /// Keeps only some of the edits, with the previews and the folders that belong to those.
    pub fn retain(&mut self, is_kept: impl FnMut(&FileEdit) -> bool) {
        self.edits.retain(is_kept);
        let places: HashSet<_> = self.edits.iter().flat_map(|edit| edit.path.ancestors()).collect();
        self.previews.retain(|preview| places.contains(&*preview.path));
        self.folders.retain(|folder| places.contains(&*folder.path));
    }

    /// The delta that undoes this one: before and after are swapped for every file and folder.
    pub fn reversed(mut self) -> Self {
        for edit in &mut self.edits {
            std::mem::swap(&mut edit.before, &mut edit.after);
        }
        for folder in &mut self.folders {
            std::mem::swap(&mut folder.before, &mut folder.after);
        }
        self
    }

    /// The watched folder that a path lies in.
    pub fn root_of(&self, path: &Path) -> &Path {
        self.other_roots.iter().filter(|root| path.starts_with(root)).max().unwrap_or(&self.root)
    }

    /// Every known content of the edits. The order never varies, because the store finds each one's bytes by its
    /// position.
    pub(super) fn contents(&mut self) -> impl Iterator<Item = &mut FileContent> {
        let states = self.edits.iter_mut().flat_map(|edit| [&mut edit.before, &mut edit.after]);
        states.filter_map(|state| if let FileState::Known(content) = state { Some(content) } else { None })
    }
}

/// Serializes a path with percent-encoding, because a file's name need not be UTF-8, and JSON has to be.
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
