//! A task's copy borrows the packages that are installed in the original, by links. It gets no other file that git
//! ignores.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::checkpoint::generated::is_cache;
use crate::platform::files;
use crate::platform::trace::OrLog;
use crate::terms::ecosystems::ECOSYSTEMS;

/// How deep in the repository we look for projects that have packages installed, as in `packages/group/name`.
const DEEPEST_PROJECT: usize = 3;
/// How deep an editable install's file may lie, as in `lib/python3.13/site-packages/project.pth`.
const DEEPEST_PATH_FILE: usize = 4;

/// The folders of installed packages, such as `node_modules` or `.venv`, that a copy borrows from the original.
#[derive(Default)]
pub struct LinkedDependencies {
    /// The borrowed folders, by their paths in the original. The sandbox lets them be read and not written.
    pub folders: Vec<PathBuf>,
    /// The copy's counterparts of the places that an editable install leads to.
    python_sources: Vec<PathBuf>,
}

impl LinkedDependencies {
    /// Links each of the original's folders of installed packages into the copy. A folder that the copy has already is
    /// left as it is.
    pub fn link(original: &Path, copy: &Path) -> Result<Self> {
        let names = || ECOSYSTEMS.iter().flat_map(|tools| tools.dependencies);
        let is_passed_over = |name: &std::ffi::OsStr| name == ".git" || names().any(|installed| name == *installed);
        let walk = WalkDir::new(copy).max_depth(DEEPEST_PROJECT).into_iter();
        let walk = walk.filter_entry(|entry| {
            entry.file_type().is_dir() && (entry.depth() == 0 || !is_passed_over(entry.file_name()))
        });
        let projects: Vec<PathBuf> = walk.flatten().map(walkdir::DirEntry::into_path).collect();
        let mut linked = Self::default();
        for project in projects {
            let in_original = original.join(project.strip_prefix(copy)?);
            for name in names() {
                let (installed, place) = (in_original.join(name), project.join(name));
                if !installed.is_dir() || place.symlink_metadata().is_ok() {
                    continue;
                }
                link_packages(&installed, &place)?;
                let is_virtual_environment = installed.join("pyvenv.cfg").exists();
                if is_virtual_environment {
                    let in_copy = |source: PathBuf| Some(copy.join(source.strip_prefix(original).ok()?));
                    linked.python_sources.extend(editable_sources(&installed).filter_map(in_copy));
                    linked.python_sources.push(project.clone());
                }
                linked.folders.push(installed);
            }
        }
        Ok(linked)
    }

    /// The `PYTHONPATH` that makes Python import the copy's code, where an editable install would lead it to the
    /// original's. `None` if no virtual environment was linked.
    pub fn python_path(&self) -> Option<OsString> {
        std::env::join_paths(&self.python_sources)
            .or_log("cannot form a PYTHONPATH for a copy")
            .filter(|path| !path.is_empty())
    }
}

/// The lines of a virtual environment's `.pth` files, which is where an editable install names its sources.
fn editable_sources(environment: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(environment).max_depth(DEEPEST_PATH_FILE).into_iter().flatten();
    let path_files = entries.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "pth"));
    let texts = path_files.filter_map(|file| files::read_text(file.path()).or_log("cannot read a Python path file"));
    texts.flat_map(|text| text.lines().map(PathBuf::from).collect::<Vec<_>>())
}

/// Links installed packages one by one, so that caches can be written beside them, and a workspace's own links lead
/// into the copy.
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
