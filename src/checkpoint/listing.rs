//! What lies in a work tree now. The walk is ours, so a file that git does not name is still found, among the ignored.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::content::{FileContent, Kind};
use super::generated::is_generated;
use super::git::Git;
use crate::codex::launch::config::is_repository;
use crate::platform::files::{self, Owner};
use crate::platform::stamp::{Birth, OwnOutput, Stamp};

/// How the name begins of a file that a restore has prepared, and has yet to rename into place.
pub const STAGING: &str = ".route-codex-restoring";
/// The size in bytes past which a file's content is neither kept nor shown.
pub const LARGEST_FILE: u64 = 8 << 20;
const MOST_FILES: usize = 500_000;
/// How many files are looked at in one ignored folder.
const MOST_IGNORED: usize = 100_000;

pub type FoundFiles = Vec<(PathBuf, Found)>;

/// All paths are relative to the work tree.
#[derive(Default)]
pub struct Listing {
    pub files: HashMap<PathBuf, Found>,
    /// An ignored folder stands for all that it holds.
    pub ignored: Vec<PathBuf>,
    pub repositories: Vec<PathBuf>,
    /// The folders, each with its mode.
    pub folders: HashMap<PathBuf, u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Found {
    pub stamp: Stamp,
    pub birth: Birth,
    pub kind: Kind,
    pub mode: u32,
    pub owner: Option<Owner>,
    /// The time of modification, which a move keeps, and which gzip and tar carry over.
    pub modified: Option<SystemTime>,
}

/// What git ignored when a task began. None of it is read.
#[derive(Default)]
pub struct Ignored {
    /// As in the listing.
    pub places: HashSet<PathBuf>,
    /// Those at or under the places that no tool can make again.
    pub files: HashMap<PathBuf, Found>,
    unsearched: HashSet<PathBuf>,
}

impl Ignored {
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|place| self.places.contains(place))
    }

    pub fn may_have_held(&self, path: &Path) -> bool {
        self.files.contains_key(path) || path.ancestors().any(|place| self.unsearched.contains(place))
    }
}

impl Listing {
    /// The `known` files are listed whatever the ignore rules say, and the folders `elsewhere` are not entered.
    pub async fn of(git: &Git, known: impl Iterator<Item = &PathBuf>, elsewhere: &[PathBuf]) -> Result<Self> {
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

        // Redirected into the project, our output would bring the agent's own account to the judge.
        let our_output = OwnOutput::find();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                let path = folder.join(entry.file_name());
                let Ok(metadata) = entry.metadata() else { continue };
                let is_folder = metadata.is_dir();
                let found = Found::from(metadata);
                if path == Path::new(".git")
                    || is_staged(&path)
                    || (is_folder && elsewhere.contains(&entry.path()))
                    || our_output.goes_to(&entry.path(), &found.stamp)
                {
                    continue;
                }
                if is_folder {
                    listing.folders.insert(path.clone(), found.mode);
                }
                if !watched.contains(&path) {
                    listing.ignored.push(path);
                } else if !is_folder {
                    listing.files.insert(path, found);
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

    /// Names the ignored files that no tool can make again, so that a removal is seen. A repository among them has
    /// rules of its own, and is watched like any other.
    pub fn look_into_ignored(&mut self, root: &Path, elsewhere: &[PathBuf]) -> Ignored {
        let mut ignored = Ignored { places: self.ignored.iter().cloned().collect(), ..Ignored::default() };
        let mut waiting = self.ignored.clone();
        while ignored.files.len() < MOST_IGNORED
            && let Some(path) = waiting.pop()
        {
            let place = root.join(&path);
            let Ok(metadata) = place.symlink_metadata() else { continue };
            if !metadata.is_dir() {
                ignored.files.insert(path, metadata.into());
            } else if elsewhere.contains(&place) {
                continue;
            } else if is_generated(root, &path) {
                let is_empty = fs::read_dir(place).is_ok_and(|mut entries| entries.next().is_none());
                ignored.unsearched.extend((!is_empty).then_some(path));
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

pub fn is_staged(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(STAGING.as_bytes()))
}

/// The files at or under an ignored path. `None` if they are too many to look at.
pub fn ignored_files(root: &Path, ignored: &Path, elsewhere: &[PathBuf]) -> Option<FoundFiles> {
    let walk = WalkDir::new(root.join(ignored)).follow_root_links(false).into_iter();
    let entries = walk.filter_entry(|entry| !elsewhere.iter().any(|folder| folder == entry.path())).flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    let our_output = OwnOutput::find();
    let found: FoundFiles = files
        .filter_map(|file| Some((file.path().strip_prefix(root).ok()?.to_owned(), file.metadata().ok()?.into())))
        .filter(|(path, found): &(PathBuf, Found)| !our_output.goes_to(&root.join(path), &found.stamp))
        .take(MOST_IGNORED + 1)
        .collect();
    (found.len() <= MOST_IGNORED).then_some(found)
}

impl Found {
    /// At most `limit` bytes of it.
    pub fn read(&self, file: &Path, limit: u64) -> io::Result<FileContent> {
        let mut bytes = Vec::with_capacity(self.stamp.bytes.min(limit) as usize);
        if self.kind == Kind::Link {
            bytes.extend(file.read_link()?.as_os_str().as_encoded_bytes());
        } else {
            files::open(file)?.take(limit).read_to_end(&mut bytes)?;
        }
        Ok(self.holding(bytes))
    }

    pub fn holding(&self, bytes: Vec<u8>) -> FileContent {
        FileContent { owner: self.owner, ..FileContent::new(self.kind, self.mode, bytes) }
    }
}

impl From<Metadata> for Found {
    fn from(file: Metadata) -> Self {
        let (kind, mode) = if file.is_symlink() { (Kind::Link, 0) } else { (Kind::File, files::mode(&file)) };
        Self {
            kind,
            mode,
            owner: files::owner(&file),
            modified: file.modified().ok(),
            birth: Birth::of(&file),
            stamp: file.into(),
        }
    }
}
