//! A copy of the files that a task started with, on which to try a check that fails now.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tempfile::TempDir;

use super::baseline::Baseline;
use super::checks::{self, Ran};
use super::memory::Likeness;
use crate::codex::launch::program::Program;
use crate::codex::sandbox::Rights;
use crate::platform::files::{self, RealPath};
use crate::platform::stamp::Stamp;
use crate::platform::system;
use crate::snapshot::change::Change;
use crate::snapshot::delta::Delta;
use crate::snapshot::generated::{is_build_output, is_cache};
use crate::terms::ecosystems::{ECOSYSTEMS, Ecosystem, is_lock_file};
use crate::terms::{AtStart, CheckOutcome};

/// Each is a mount in the sandbox.
const MOST_HIDDEN_FILES: usize = 200;

/// Removed when it is dropped.
pub struct StartingFiles {
    pub likeness: Likeness,
    root: PathBuf,
    project: PathBuf,
    /// Changed files of the project, which a full path or an editable install would still reach.
    hidden: Vec<PathBuf>,
    scratch: TempDir,
}

impl StartingFiles {
    pub async fn write(
        baseline: &Baseline,
        earlier: &[Delta],
        change: &Change,
        checks_began: SystemTime,
        scratch: &Path,
    ) -> Result<Self> {
        let scratch = tempfile::tempdir_in(scratch.real_path()?)?;
        let root = baseline.write_start(earlier, scratch.path()).await?;
        let changed: Vec<PathBuf> = change.paths.iter().map(|path| change.root.join(path)).collect();
        let hidden = changed.iter().filter(|file| file.is_file() && !file.is_symlink());
        // Once such a file has changed, what is installed is not what the task started with.
        let lists_dependencies = |file: &PathBuf| {
            let installs = |tools: &&Ecosystem| !tools.dependencies.is_empty();
            is_lock_file(file)
                || ECOSYSTEMS.iter().filter(installs).flat_map(|tools| tools.manifests).any(|name| file.ends_with(name))
        };
        let is_doubtful = changed.len() > MOST_HIDDEN_FILES || changed.iter().any(lists_dependencies);
        let mut copy = Self {
            likeness: if is_doubtful { Likeness::Doubtful } else { Likeness::Faithful },
            root: root.clone(),
            project: change.root.clone(),
            hidden: hidden.take(MOST_HIDDEN_FILES).cloned().collect(),
            scratch,
        };
        copy.link_ignored(&change.root, &root, &changed, checks_began)?;
        Ok(copy)
    }

    /// Always in a sandbox, which is what keeps the check from writing through a link. `None` if it could not be tried.
    pub async fn run(
        &self,
        script: &str,
        folder: &Path,
        rights: &Rights,
        program: &Program,
        limit: Duration,
    ) -> Option<Ran> {
        let folder = self.root.join(folder.real_path().ok()?.strip_prefix(&self.project).ok()?);
        let rights = rights.for_copy(&self.root, &self.project, &self.hidden);
        let mut ran = checks::run(script, false, &folder, Some(&rights), program, limit).await;
        ran.output = ran.output.replace(&*self.root.to_string_lossy(), &self.project.to_string_lossy());
        ran.result.outcome.ran().then_some(ran)
    }

    /// Links to what no snapshot holds, such as installed dependencies.
    fn link_ignored(
        &mut self,
        original: &Path,
        copy: &Path,
        changed: &[PathBuf],
        checks_began: SystemTime,
    ) -> Result<()> {
        for entry in fs::read_dir(original)? {
            let entry = entry?;
            let source = entry.path();
            let place = copy.join(entry.file_name());
            let is_folder = entry.file_type()?.is_dir();
            if let Ok(copied) = place.symlink_metadata() {
                if is_folder && copied.is_dir() {
                    self.link_ignored(&source, &place, changed, checks_began)?;
                }
                continue;
            }
            let is_leftover = !is_folder && Stamp::of(&source).is_some_and(|stamp| stamp.changed > checks_began);
            let is_new = changed.iter().any(|file| file.starts_with(&source));
            if is_leftover || is_new || is_cache(&source) || source.ends_with(".git") || self.root.starts_with(&source)
            {
                continue;
            }
            if is_build_output(&source) {
                self.likeness = Likeness::Doubtful;
            } else if is_folder && source.ends_with("node_modules") {
                link_packages(&source, &place)?;
            } else {
                files::create_link(&source, &place)?;
            }
        }
        Ok(())
    }
}

impl Drop for StartingFiles {
    /// A check may have left a folder read-only, as Go does.
    fn drop(&mut self) {
        files::remove_folder(self.scratch.path());
    }
}

/// One by one, so that caches can be written beside them, and a workspace's own links lead into the copy.
pub fn link_packages(original: &Path, copy: &Path) -> Result<()> {
    fs::create_dir(copy)?;
    for entry in fs::read_dir(original)? {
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

/// Whether a check lacks a program that it lacked before the task too. Then it says nothing of the work.
pub fn never_started(now: &Ran, before: &Ran) -> bool {
    now.misses_a_program() && is_alike(now, before)
}

/// What a run on the starting files says of a check that fails now.
pub fn compare(now: &Ran, before: &Ran, likeness: Likeness) -> AtStart {
    if before.result.outcome == CheckOutcome::Passed {
        AtStart::Passed
    } else if [now, before].iter().any(|ran| ran.result.exit_code == Some(system::COMMAND_NOT_FOUND)) {
        AtStart::Unknown
    } else if is_alike(now, before) && likeness == Likeness::Faithful {
        AtStart::FailedAlike
    } else {
        AtStart::FailedOtherwise
    }
}

fn is_alike(now: &Ran, before: &Ran) -> bool {
    now.result.exit_code == before.result.exit_code && now.steady_lines().is_subset(&before.steady_lines())
}
