//! A work tree's files as they were when a task began. A file whose very bytes git has as a blob is not read; the
//! rest are copied.

use std::collections::HashMap;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use super::content::{FileState, as_checked_out};
use super::git::{Git, Indexed};
use super::listing::{Found, LARGEST_FILE};
use crate::platform::files;

/// A task's first tool waits for the copies, so they stop at either of these.
const MOST_COPIED: u64 = 64 << 20;
const LONGEST_COPYING: Duration = Duration::from_secs(5);
/// How much is read back at once. It is less than what is kept of git's output.
const MOST_READ: u64 = 32 << 20;

pub struct Start {
    files: HashMap<PathBuf, (Found, KeptAs)>,
    /// One after another in a single file, which is many times quicker than a file for each.
    /// It is not kept open, since an app-server has one for each thread.
    copies: TempPath,
}

enum KeptAs {
    Blob(String),
    Copy { offset: u64, length: usize },
    NotKept,
}

/// The order in which files are copied, since the room may run out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// A tracked file with uncommitted changes, which is the likeliest to be edited again.
    BeingEdited,
    NoOtherCopy,
    /// A file that can be made again from its blob, unless its line endings are mixed.
    OtherLineEndings,
}

impl Start {
    pub fn new(scratch: &Path) -> Result<Self> {
        Ok(Self { files: HashMap::new(), copies: NamedTempFile::new_in(scratch)?.into_temp_path() })
    }

    /// Takes these files, as they are now, into the start.
    pub async fn record(
        &mut self,
        git: &Git,
        found: impl IntoIterator<Item = (PathBuf, Found)>,
        tracked: &HashMap<PathBuf, Option<Indexed>>,
    ) -> Result<()> {
        let ids: Vec<_> = tracked.values().flatten().map(|indexed| indexed.blob.as_str()).collect();
        let (sizes, conversions) =
            tokio::try_join!(git.sizes(&ids), git.conversions(tracked.keys().map(AsRef::as_ref)))?;
        let mut to_copy = Vec::new();
        for (path, found) in found {
            let indexed = tracked.get(&path).and_then(Option::as_ref);
            let unchanged = indexed.filter(|indexed| indexed.changed == found.stamp.changed);
            let (urgency, otherwise) = match unchanged {
                Some(_) if conversions.contains_key(&path) => (Urgency::NoOtherCopy, KeptAs::NotKept),
                Some(Indexed { blob, .. }) if sizes.get(blob) == Some(&found.stamp.bytes) => {
                    self.files.insert(path, (found, KeptAs::Blob(blob.clone())));
                    continue;
                }
                Some(Indexed { blob, .. }) => (Urgency::OtherLineEndings, KeptAs::Blob(blob.clone())),
                None if tracked.contains_key(&path) => (Urgency::BeingEdited, KeptAs::NotKept),
                None => (Urgency::NoOtherCopy, KeptAs::NotKept),
            };
            to_copy.push((urgency, path, found, otherwise));
        }
        to_copy.sort_by_key(|(urgency, _, found, _)| (*urgency, found.stamp.bytes));

        let began = Instant::now();
        let first = self.copies.metadata().context("the copies of your files are gone")?.len();
        let mut offset = first;
        let mut copies = BufWriter::with_capacity(1 << 20, files::append_private(&self.copies)?);
        for (_, path, found, mut source) in to_copy {
            if found.stamp.bytes <= LARGEST_FILE
                && offset - first + found.stamp.bytes <= MOST_COPIED
                && began.elapsed() < LONGEST_COPYING
                && let Ok(content) = found.read(&git.root.join(&path), LARGEST_FILE)
            {
                copies.write_all(&content.bytes)?;
                source = KeptAs::Copy { offset, length: content.bytes.len() };
                offset += content.bytes.len() as u64;
            }
            self.files.insert(path, (found, source));
        }
        Ok(copies.flush()?)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    pub fn found(&self, path: &Path) -> Option<&Found> {
        self.files.get(path).map(|(found, _)| found)
    }

    pub fn is_copied(&self, path: &Path) -> bool {
        matches!(self.files.get(path), Some((_, KeptAs::Copy { .. })))
    }

    /// What each of these files held, in their order.
    pub async fn read(&self, git: &Git, paths: &[&PathBuf]) -> Result<Vec<FileState>> {
        let mut room = MOST_READ;
        let mut wanted = Vec::new();
        for path in paths {
            wanted.push(self.files.get(*path).map(|(found, source)| {
                if found.stamp.bytes > room.min(LARGEST_FILE) {
                    return (found, &KeptAs::NotKept);
                }
                room -= found.stamp.bytes;
                (found, source)
            }));
        }
        let ids = wanted.iter().flatten().filter_map(|(_, source)| match source {
            KeptAs::Blob(id) => Some(id.as_str()),
            _ => None,
        });
        let blobs = git.blobs(&ids.collect::<Vec<_>>()).await?;
        let before = |file: Option<(&Found, &KeptAs)>| {
            let Some((found, source)) = file else { return Ok(FileState::Absent) };
            let bytes = match source {
                KeptAs::Blob(id) => blobs.get(id).and_then(|blob| as_checked_out(blob.clone(), found.stamp.bytes)),
                KeptAs::Copy { offset, length } => Some(self.copy_at(*offset, *length)?),
                KeptAs::NotKept => None,
            };
            Ok(bytes.map_or(FileState::Unknown, |bytes| FileState::Known(found.holding(bytes))))
        };
        wanted.into_iter().map(before).collect()
    }

    fn copy_at(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let mut copies = files::open(&self.copies)?;
        copies.seek(SeekFrom::Start(offset))?;
        copies.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
