//! Tells from a file's metadata, without reading it, whether it has changed, has moved, or is our own output.

use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use same_file::Handle;

use super::files;
use super::os::disk::{self, FileId};

/// A summary of a file's metadata that differs once the file has been written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// The file's length.
    pub bytes: u64,
    /// When the file last changed, by [`disk::change_time`].
    pub changed: SystemTime,
    file_id: FileId,
}

impl Stamp {
    /// Stamps what is at `path`, without following a link. `None` if nothing can be found there.
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(Self::from)
    }

    /// Returns the file's id, which stays the same when the file is written in place or moved. A file that is made
    /// later may be given the same id.
    pub fn file(&self) -> FileId {
        self.file_id
    }

    /// Whether the file system seems to count time in whole seconds, so that two quick writes can share a stamp.
    pub fn has_coarse_time(&self) -> bool {
        self.changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0)
    }
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        Self { bytes: file.len(), changed: disk::change_time(&file), file_id: disk::file_id(&file) }
    }
}

/// A key that recognises a file after it has been moved.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MoveKey {
    file_id: FileId,
    /// When the file was created, or failing that modified. The id alone is not enough, because ids are reused.
    time: Option<SystemTime>,
}

impl MoveKey {
    pub fn of(file: &Metadata) -> Self {
        Self { file_id: disk::file_id(file), time: file.created().or(file.modified()).ok() }
    }
}

/// The files that our stdout and stderr go to. When the user redirects them into the project, they must not be taken
/// for the task's work.
pub struct OwnOutput(Vec<(FileId, Handle)>);

impl OwnOutput {
    /// Looks up where stdout and stderr go. A stream that is closed is left out.
    pub fn find() -> Self {
        let with_id = |stream: Handle| Some((disk::file_id(&stream.as_file().metadata().ok()?), stream));
        Self([Handle::stdout(), Handle::stderr()].into_iter().flatten().filter_map(with_id).collect())
    }

    /// Whether our output goes to the file at `path`, which has this `stamp`.
    ///
    /// Two files can share an id on Windows, so a file whose id matches is opened to make sure. If it cannot be opened,
    /// the id decides.
    pub fn goes_to(&self, path: &Path, stamp: &Stamp) -> bool {
        let is_another =
            |stream: &Handle| files::open(path).and_then(Handle::from_file).is_ok_and(|file| file != *stream);
        self.0.iter().any(|(file_id, stream)| *file_id == stamp.file_id && !is_another(stream))
    }
}
