//! Lending a copy what is installed in the original. No other file that git ignores is lent.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::checkpoint::generated::is_cache;
use crate::platform::files;
use crate::terms::ecosystems::ECOSYSTEMS;

/// How many folders deep a package may lie, as in `packages/group/name`.
const DEEPEST_PACKAGE: usize = 3;
/// How deep an editable install's file may lie, as in `lib/python3.13/site-packages/project.pth`.
const DEEPEST_PATH_FILE: usize = 4;

#[derive(Default)]
pub struct Dependencies {
    /// In the original, where the sandbox lets them be read and not written.
    pub folders: Vec<PathBuf>,
    /// The copy's counterparts of the places that an editable install leads to.
    python_sources: Vec<PathBuf>,
}

impl Dependencies {
    /// A folder that the copy has already is left as it is.
    pub fn link(original: &Path, copy: &Path) -> Result<Self> {
        let names = || ECOSYSTEMS.iter().flat_map(|tools| tools.dependencies);
        let is_passed_over = |name: &std::ffi::OsStr| name == ".git" || names().any(|installed| name == *installed);
        let walk = WalkDir::new(copy).max_depth(DEEPEST_PACKAGE).into_iter();
        let walk = walk.filter_entry(|entry| {
            entry.file_type().is_dir() && (entry.depth() == 0 || !is_passed_over(entry.file_name()))
        });
        let packages: Vec<PathBuf> = walk.flatten().map(walkdir::DirEntry::into_path).collect();
        let mut linked = Self::default();
        for package in packages {
            let in_original = original.join(package.strip_prefix(copy)?);
            for name in
                names().filter(|name| in_original.join(name).is_dir() && package.join(name).symlink_metadata().is_err())
            {
                let installed = in_original.join(name);
                link_packages(&installed, &package.join(name))?;
                if installed.join("pyvenv.cfg").exists() {
                    let sources = editable_sources(&installed);
                    linked
                        .python_sources
                        .extend(sources.filter_map(|source| Some(copy.join(source.strip_prefix(original).ok()?))));
                    linked.python_sources.push(package.clone());
                }
                linked.folders.push(installed);
            }
        }
        Ok(linked)
    }

    pub fn python_path(&self) -> Option<OsString> {
        std::env::join_paths(&self.python_sources).ok().filter(|path| !path.is_empty())
    }
}

fn editable_sources(environment: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(environment).max_depth(DEEPEST_PATH_FILE).into_iter().flatten();
    let path_files = entries.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "pth"));
    let texts = path_files.filter_map(|file| files::read_text(file.path()).ok());
    texts.flat_map(|text| text.lines().map(PathBuf::from).collect::<Vec<_>>())
}

/// Links installed packages one by one, so that caches can be written beside them, and a workspace's own links lead into the copy.
fn link_packages(original: &Path, copy: &Path) -> Result<()> {
    std::fs::create_dir(copy)?;
    for entry in std::fs::read_dir(original)? {
        let entry = entry?;
        let source = entry.path();
        let place = copy.join(entry.file_name());
        if let Ok(target) = source.read_link() {
            files::create_link(&target, &place)?;
        } else if source.is_dir() && entry.file_name().to_string_lossy().starts_with('@') {
            link_packages(&source, &place)?;
        } else if !is_cache(&source) {
            files::create_link(&source, &place)?;
        }
    }
    Ok(())
}
