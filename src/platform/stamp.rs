//! Telling that a file has changed, or is our own output, without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use same_file::Handle;

use super::files;
use super::os::disk::{self, Identity};

/// Differs once a file has been written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub bytes: u64,
    pub changed: SystemTime,
    identity: Identity,
}

/// Stays the same when a file is moved. The time is there because an identity is given out again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Birth(Identity, Option<SystemTime>);

impl Birth {
    pub fn of(file: &Metadata) -> Self {
        Self(disk::identity(file), file.created().or(file.modified()).ok())
    }
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(Self::from)
    }

    /// Which file it is, however that is written or moved. A file that is made later may be given the same value.
    pub fn file(&self) -> Identity {
        self.identity
    }

    /// Whether its file system seems to count in whole seconds.
    pub fn has_coarse_time(&self) -> bool {
        self.changed.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0)
    }
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        Self { bytes: file.len(), changed: disk::change_time(&file), identity: disk::identity(&file) }
    }
}

/// Whatever our stdout and stderr go to.
pub struct OwnOutput(Vec<(Identity, Handle)>);

impl OwnOutput {
    pub fn find() -> Self {
        let identified = |stream: Handle| Some((disk::identity(&stream.as_file().metadata().ok()?), stream));
        Self([Handle::stdout(), Handle::stderr()].into_iter().flatten().filter_map(identified).collect())
    }

    /// Two files can share an identity on Windows, so one that matches is opened, if it can be.
    pub fn goes_to(&self, path: &Path, stamp: &Stamp) -> bool {
        let is_another =
            |stream: &Handle| files::open(path).and_then(Handle::from_file).is_ok_and(|file| file != *stream);
        self.0.iter().any(|(identity, stream)| *identity == stamp.identity && !is_another(stream))
    }
}
