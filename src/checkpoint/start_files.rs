//! Keeps what a work tree's files held when a task began.
//!
//! A file whose very bytes git has as a blob is not read. The rest, such as those under a filter or with other line
//! endings, are copied, by [`CopyPriority`] and then the smallest first, for up to 64 MB or 5 seconds.

use std::collections::{HashMap, HashSet};
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use super::content::{FileState, as_checked_out};
use super::git::{Git, IndexedBlob};
use super::listing::{FileStat, LARGEST_FILE};
use crate::platform::files;
use crate::platform::stamp::Stamp;

/// Copying stops at this many bytes, because a task's first tool waits for it.
const MOST_BYTES_COPIED: u64 = 64 << 20;
/// Copying stops after this long, because a task's first tool waits for it.
const LONGEST_COPYING: Duration = Duration::from_secs(5);
/// The most bytes that one [`StartFiles::read`] gives back. The blobs come from one git command, so this has to stay
/// below the 64 MB that are kept of a command's output.
const MOST_BYTES_READ: u64 = 32 << 20;

/// The watched files of one work tree as they were at a task's start: the metadata of each, and where to find its
/// content. It supplies the "before" of every edit. A [`Snapshot`](super::take::Snapshot) holds one for each work tree.
pub struct StartFiles {
    files: HashMap<PathBuf, (FileStat, KeptAs)>,
    /// The copied contents, one after another in a single file, which is many times quicker than a file for each. The
    /// file is not kept open, since an app-server has one for each thread.
    copies: TempPath,
}

/// Where the content that a file had at the start can be found.
enum KeptAs {
    /// The content is that of the git blob with this id, perhaps with other line endings.
    Blob(String),
    /// The content is at this place in [`StartFiles::copies`].
    Copy {
        offset: u64,
        length: usize,
    },
    NotKept,
}

/// The order in which files are copied, since copying may stop before all of them are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CopyPriority {
    /// A tracked file with uncommitted changes, which is the likeliest to be edited again.
    BeingEdited,
    /// A file whose bytes git cannot give back: it is untracked, or git converts it.
    NoOtherCopy,
    /// A file that can be made again from its blob, unless its line endings are mixed.
    OtherLineEndings,
}

impl StartFiles {
    /// Makes an empty set, whose copies will lie in the folder `scratch`.
    pub fn new(scratch: &Path) -> Result<Self> {
        Ok(Self { files: HashMap::new(), copies: NamedTempFile::new_in(scratch)?.into_temp_path() })
    }

    /// Records the listed files as they are now. `tracked` is what [`Git::tracked`] gave, and tells which need no copy.
    pub async fn record(
        &mut self,
        git: &Git,
        listed: impl IntoIterator<Item = (PathBuf, FileStat)>,
        tracked: &HashMap<PathBuf, Option<IndexedBlob>>,
    ) -> Result<()> {
        let ids: Vec<_> = tracked.values().flatten().map(|indexed| indexed.blob.as_str()).collect();
        let (sizes, conversions) =
            tokio::try_join!(git.sizes(&ids), git.conversions(tracked.keys().map(AsRef::as_ref)))?;
        let mut to_copy = Vec::new();
        for (path, stat) in listed {
            let indexed = tracked.get(&path).and_then(Option::as_ref);
            let unchanged = indexed.filter(|indexed| indexed.changed == stat.stamp.changed);
            let (priority, if_not_copied) = match unchanged {
                Some(_) if conversions.contains_key(&path) => (CopyPriority::NoOtherCopy, KeptAs::NotKept),
                Some(IndexedBlob { blob, .. }) if sizes.get(blob) == Some(&stat.stamp.bytes) => {
                    self.files.insert(path, (stat, KeptAs::Blob(blob.clone())));
                    continue;
                }
                Some(IndexedBlob { blob, .. }) => (CopyPriority::OtherLineEndings, KeptAs::Blob(blob.clone())),
                None if tracked.contains_key(&path) => (CopyPriority::BeingEdited, KeptAs::NotKept),
                None => (CopyPriority::NoOtherCopy, KeptAs::NotKept),
            };
            to_copy.push((priority, path, stat, if_not_copied));
        }
        to_copy.sort_by_key(|(priority, _, stat, _)| (*priority, stat.stamp.bytes));

        let began = Instant::now();
        let first_offset = self.copies.metadata().context("the copies of your files are gone")?.len();
        let mut offset = first_offset;
        let mut copies = BufWriter::with_capacity(1 << 20, files::append_private(&self.copies)?);
        for (_, path, stat, mut kept_as) in to_copy {
            let fits =
                stat.stamp.bytes <= LARGEST_FILE && offset - first_offset + stat.stamp.bytes <= MOST_BYTES_COPIED;
            if fits
                && began.elapsed() < LONGEST_COPYING
                && let Ok(content) = stat.read(&git.root.join(&path), LARGEST_FILE)
            {
                copies.write_all(&content.bytes)?;
                kept_as = KeptAs::Copy { offset, length: content.bytes.len() };
                offset += content.bytes.len() as u64;
            }
            self.files.insert(path, (stat, kept_as));
        }
        Ok(copies.flush()?)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    /// A file's metadata at the start, or `None` if no watched file was at that path.
    pub fn stat(&self, path: &Path) -> Option<&FileStat> {
        self.files.get(path).map(|(stat, _)| stat)
    }

    /// Whether a file's content was read from the disk at the start.
    pub fn is_copied(&self, path: &Path) -> bool {
        matches!(self.files.get(path), Some((_, KeptAs::Copy { .. })))
    }

    /// What each of these files held at the start, in their order. A file is [`FileState::Unknown`] if it was not kept,
    /// is over [`LARGEST_FILE`], or no longer fits within [`MOST_BYTES_READ`].
    pub async fn read(&self, git: &Git, paths: &[&PathBuf]) -> Result<Vec<FileState>> {
        let mut bytes_left = MOST_BYTES_READ;
        let mut wanted = Vec::new();
        for path in paths {
            wanted.push(match self.files.get(*path) {
                None => None,
                Some((stat, _)) if stat.stamp.bytes > bytes_left.min(LARGEST_FILE) => Some((stat, &KeptAs::NotKept)),
                Some((stat, kept_as)) => {
                    bytes_left -= stat.stamp.bytes;
                    Some((stat, kept_as))
                }
            });
        }
        let ids = wanted.iter().flatten().filter_map(|(_, kept_as)| match kept_as {
            KeptAs::Blob(id) => Some(id.as_str()),
            _ => None,
        });
        let blobs = git.blobs(&ids.collect::<Vec<_>>()).await?;
        let before = |file: Option<(&FileStat, &KeptAs)>| {
            let Some((stat, kept_as)) = file else { return Ok(FileState::Absent) };
            let bytes = match kept_as {
                KeptAs::Blob(id) => blobs.get(id).and_then(|blob| as_checked_out(blob.clone(), stat.stamp.bytes)),
                KeptAs::Copy { offset, length } => Some(self.copy_at(*offset, *length)?),
                KeptAs::NotKept => None,
            };
            Ok(bytes.map_or(FileState::Unknown, |bytes| FileState::Known(stat.with_bytes(bytes))))
        };
        wanted.into_iter().map(before).collect()
    }

    /// Picks the files that are ignored by a rule which was already there at `taken_at`, the time of the start. A rule
    /// that the task wrote hides nothing from the judge.
    pub async fn ignored_by_old_rules(
        &self,
        git: &Git,
        taken_at: SystemTime,
        files: &[&Path],
    ) -> Result<HashSet<PathBuf>> {
        let mut by_source: HashMap<_, Vec<_>> = HashMap::new();
        for rule in git.ignore_rules(files).await? {
            by_source.entry(rule.source.clone()).or_default().push(rule);
        }
        let mut ignored = HashSet::new();
        for (source, mut rules) in by_source {
            let is_untouched = Stamp::of(&git.root.join(&source)).is_some_and(|stamp| stamp.changed < taken_at);
            if !is_untouched {
                let before = self.read(git, &[&source]).await?.pop();
                let before = before.as_ref().and_then(FileState::known).map_or(&[][..], |content| &content.bytes);
                let patterns: HashSet<_> = before.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect();
                rules.retain(|rule| patterns.contains(rule.pattern.trim_ascii()));
            }
            ignored.extend(rules.into_iter().map(|rule| rule.file));
        }
        Ok(ignored)
    }

    fn copy_at(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let mut copies = files::open(&self.copies)?;
        copies.seek(SeekFrom::Start(offset))?;
        copies.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
