//! Lists what lies in a work tree now. We walk the folders ourselves, so a file that git does not name is still found,
//! among the ignored.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::content::{FileContent, FileKind};
use super::generated::is_generated;
use super::git::Git;
use crate::codex::launch::config::is_repository;
use crate::platform::files::{self, Owner};
use crate::platform::stamp::{MoveKey, OwnOutput, Stamp};

/// The start of the name of a file that a restore has prepared, and has yet to rename into place.
pub const STAGING_PREFIX: &str = ".route-codex-restoring";
/// The size in bytes past which a file's content is neither kept nor shown.
pub const LARGEST_FILE: u64 = 8 << 20;
/// The most files, not counting the ignored, that a work tree may hold. A snapshot gives up past this.
const MOST_FILES: usize = 500_000;
/// The most ignored files that are looked at: in a whole work tree at the start, and in each ignored folder afterwards.
const MOST_IGNORED_FILES: usize = 100_000;

/// Files by their paths in a work tree, each with its metadata.
pub type FileStats = Vec<(PathBuf, FileStat)>;

/// The files and folders of a work tree at one moment, without their content. All paths are relative to the work tree.
#[derive(Default)]
pub struct Listing {
    /// The watched files: those that no rule ignores, and those that were already known.
    pub files: HashMap<PathBuf, FileStat>,
    /// The ignored files and folders, sorted. An ignored folder stands for all that it holds.
    pub ignored: Vec<PathBuf>,
    /// The repositories inside the work tree, which are not entered.
    pub repositories: Vec<PathBuf>,
    /// The folders, each with its mode.
    pub folders: HashMap<PathBuf, u32>,
}

/// The metadata of a file or a link: enough to tell that it was written or moved, without reading it.
#[derive(Clone, Copy, PartialEq)]
pub struct FileStat {
    /// The file's size, time of change and id, which differ once it has been written.
    pub stamp: Stamp,
    /// Recognises the file at another path, after a move.
    pub move_key: MoveKey,
    pub kind: FileKind,
    pub mode: u32,
    pub owner: Option<Owner>,
    /// The time of modification, which a move keeps, and which gzip and tar carry over.
    pub modified: Option<SystemTime>,
}

/// What git ignored when a task began. Only metadata is kept, and no content is read.
#[derive(Default)]
pub struct IgnoredAtStart {
    /// The ignored files and folders, as [`Listing::ignored`] had them.
    pub places: HashSet<PathBuf>,
    /// The files at or under those places, except in folders that were not searched.
    pub files: HashMap<PathBuf, FileStat>,
    /// The paths that were not searched: a tool's folders, unreadable ones, and whatever was left at the limit.
    unsearched: HashSet<PathBuf>,
}

impl Listing {
    /// Lists a work tree. The `known` files are listed whatever the ignore rules say, and the `excluded` folders are
    /// not entered. A file to which our own output is redirected is left out.
    pub async fn of(git: &Git, known: impl Iterator<Item = &PathBuf>, excluded: &[PathBuf]) -> Result<Self> {
        let mut listing = Self::default();
        let root = &git.root;
        if !root.is_dir() {
            return Ok(listing);
        }
        let unignored = git.unignored().await?;
        ensure!(unignored.len() <= MOST_FILES, "{} holds more than {MOST_FILES} files", root.display());
        let mut watched = HashSet::new();
        let mut watch = |path: &Path| {
            for place in path.ancestors() {
                if !watched.insert(place.to_owned()) {
                    break;
                }
            }
        };
        unignored.iter().for_each(|path| watch(path));
        known.for_each(|path| watch(path));

        // Our own output is left out: redirected to a file in the project, it would bring the agent's own
        // account to the judge.
        let our_output = OwnOutput::find();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                let path = folder.join(entry.file_name());
                let Ok(metadata) = entry.metadata() else { continue };
                let is_folder = metadata.is_dir();
                let stat = FileStat::from(metadata);
                let is_excluded = path == Path::new(".git") || (is_folder && excluded.contains(&entry.path()));
                if is_excluded || is_staged(&path) || our_output.goes_to(&entry.path(), &stat.stamp) {
                    continue;
                }
                if is_folder {
                    listing.folders.insert(path.clone(), stat.mode);
                }
                if !watched.contains(&path) {
                    listing.ignored.push(path);
                } else if !is_folder {
                    listing.files.insert(path, stat);
                } else if is_repository(&entry.path()) {
                    listing.repositories.push(path);
                } else {
                    folders.push(path);
                }
            }
        }
        listing.ignored.sort();
        listing.repositories.sort();
        Ok(listing)
    }

    /// Notes the ignored files that no tool can make again, so that a removal is seen. A repository among them has
    /// rules of its own, and is added to the listing to be watched like any other.
    pub fn search_ignored(&mut self, root: &Path, excluded: &[PathBuf]) -> IgnoredAtStart {
        let mut ignored =
            IgnoredAtStart { places: self.ignored.iter().cloned().collect(), ..IgnoredAtStart::default() };
        let mut waiting = self.ignored.clone();
        while ignored.files.len() < MOST_IGNORED_FILES
            && let Some(path) = waiting.pop()
        {
            let place = root.join(&path);
            let Ok(metadata) = place.symlink_metadata() else { continue };
            if !metadata.is_dir() {
                ignored.files.insert(path, metadata.into());
            } else if excluded.contains(&place) {
                continue;
            } else if is_generated(root, &path) {
                let is_empty = fs::read_dir(place).is_ok_and(|mut entries| entries.next().is_none());
                if !is_empty {
                    ignored.unsearched.insert(path);
                }
            } else if is_repository(&place) {
                self.repositories.push(path);
            } else if let Ok(entries) = fs::read_dir(place) {
                waiting.extend(entries.flatten().map(|entry| path.join(entry.file_name())));
                self.folders.insert(path, files::mode(&metadata));
            } else {
                ignored.unsearched.insert(path);
            }
        }
        ignored.unsearched.extend(waiting);
        ignored
    }
}

impl FileStat {
    /// Reads at most `limit` bytes of the file that this describes, or the target of the link.
    pub fn read(&self, file: &Path, limit: u64) -> io::Result<FileContent> {
        let mut bytes = Vec::with_capacity(self.stamp.bytes.min(limit) as usize);
        if self.kind == FileKind::Link {
            bytes.extend(file.read_link()?.as_os_str().as_encoded_bytes());
        } else {
            files::open(file)?.take(limit).read_to_end(&mut bytes)?;
        }
        Ok(self.with_bytes(bytes))
    }

    /// Makes a file's content from these bytes, with this file's kind, mode and owner.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> FileContent {
        FileContent { owner: self.owner, ..FileContent::new(self.kind, self.mode, bytes) }
    }
}

impl From<Metadata> for FileStat {
    fn from(file: Metadata) -> Self {
        let (kind, mode) = if file.is_symlink() { (FileKind::Link, 0) } else { (FileKind::File, files::mode(&file)) };
        Self {
            kind,
            mode,
            owner: files::owner(&file),
            modified: file.modified().ok(),
            move_key: MoveKey::of(&file),
            stamp: file.into(),
        }
    }
}

impl IgnoredAtStart {
    /// Whether a path was ignored at the start, or lies in a folder that was.
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|place| self.places.contains(place))
    }

    /// Whether an ignored file may have been at this path at the start: one was seen there, or nobody looked.
    pub fn may_have_held(&self, path: &Path) -> bool {
        self.files.contains_key(path) || path.ancestors().any(|place| self.unsearched.contains(place))
    }
}

/// Whether a path is named as a file that a restore has staged.
pub fn is_staged(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(STAGING_PREFIX.as_bytes()))
}

/// The files at or under an ignored path, or `None` if they are more than [`MOST_IGNORED_FILES`].
pub fn ignored_files(root: &Path, ignored: &Path, excluded: &[PathBuf]) -> Option<FileStats> {
    let walk = WalkDir::new(root.join(ignored)).follow_root_links(false).into_iter();
    let entries = walk.filter_entry(|entry| !excluded.iter().any(|folder| folder == entry.path())).flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    let our_output = OwnOutput::find();
    let listed: FileStats = files
        .filter_map(|file| Some((file.path().strip_prefix(root).ok()?.to_owned(), file.metadata().ok()?.into())))
        .filter(|(path, stat): &(PathBuf, FileStat)| !our_output.goes_to(&root.join(path), &stat.stamp))
        .take(MOST_IGNORED_FILES + 1)
        .collect();
    (listed.len() <= MOST_IGNORED_FILES).then_some(listed)
}
