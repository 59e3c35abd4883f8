//! The [`Twin`] is a throwaway view of the whole project, ignored files included, in which some paths hold something
//! else.
//!
//! Real test suites know their own path, through an editable install, a virtual environment or a build's cache. Where
//! the kernel allows it, the twin is therefore an overlay at the project's own path, which only the check sees.
//! Elsewhere it is a copy.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::process::Command;
use walkdir::WalkDir;

use super::checks::{self, CheckRun};
use crate::checkpoint::content::FileContent;
use crate::checkpoint::write::write_new;
use crate::codex::launch::program::Program;
use crate::codex::sandbox::Rights;
use crate::platform::files::{self, RealPath};
use crate::platform::trace::OrLog;
use crate::platform::{overlay, process, system};
use crate::terms::Check;

const MOST_BYTES_COPIED: u64 = 2 << 30;
const LONGEST_COPYING: Duration = Duration::from_secs(30);
/// The most files that a copy hides. Each costs one mount in the sandbox.
const MOST_HIDDEN_FILES: usize = 200;

/// The paths from the project's root at which a twin differs from it, each with what it holds, or `None` for nothing.
pub type Differences = BTreeMap<PathBuf, Option<FileContent>>;

/// A view of the project with some [`Differences`], in which a check can run without touching the project. Its files
/// are removed when it is dropped.
pub struct Twin {
    project: PathBuf,
    kind: TwinKind,
    /// The temporary folder that holds the overlay's layers, or the copy.
    folder: TempDir,
}

/// How a twin is made.
enum TwinKind {
    /// An overlay at the project's own path. This is the command that mounts it, without the folder to start in.
    Overlay(Vec<OsString>),
    /// A copy of the project at `root`.
    Copy {
        root: PathBuf,
        /// The project's own files that differ in the twin. The sandbox hides them, since a full path or an editable
        /// install would still reach them.
        hidden: Vec<PathBuf>,
    },
}

impl Twin {
    /// Makes a twin of `project`: an overlay if possible, and otherwise a copy. `sources` are the paths among the
    /// differences that are not build output, whose originals a copy has to hide.
    pub async fn new(
        project: &Path,
        differences: &Differences,
        sources: &[PathBuf],
        scratch: &Path,
        program: &Program,
    ) -> Result<Self> {
        if overlay::IS_SUPPORTED
            && let Some(twin) =
                Self::overlay(project, differences, scratch, program).await.or_log("cannot make an overlay")
        {
            return Ok(twin);
        }
        Self::copy(project, differences, sources, scratch)
    }

    /// Makes the twin as a copy, in the first of our scratch and temporary folders that suits test runners.
    fn copy(project: &Path, differences: &Differences, sources: &[PathBuf], scratch: &Path) -> Result<Self> {
        // Test runners and file servers pass over anything under a folder whose name begins with a dot.
        let is_plain = |place: &PathBuf| {
            !place.starts_with(project) && !place.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let places = [scratch.to_owned(), system::temporary_folder_on_disk(), std::env::temp_dir()];
        let folder = places
            .iter()
            .filter_map(|place| place.real_path().ok())
            .filter(is_plain)
            .find_map(|place| new_folder(&place).or_log("cannot make a folder for the copy"));
        let folder = folder.context("there is no folder for a copy")?;
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        let root = folder.path().join(name.trim_start_matches('.'));
        let hidden: Vec<_> =
            sources.iter().map(|path| project.join(path)).filter(|file| file.is_file() && !file.is_symlink()).collect();
        ensure!(hidden.len() <= MOST_HIDDEN_FILES, "too many files changed to hide them from a copy");
        let twin = Self { project: project.into(), kind: TwinKind::Copy { root: root.clone(), hidden }, folder };
        copy_all(project, &root, |path| !differences.contains_key(path) && !scratch.starts_with(project.join(path)))?;
        lay_out(&root, project, differences, |_| Ok(()))?;
        Ok(twin)
    }

    /// Makes the twin as an overlay, with the differences in its upper layer, and tries once that bubblewrap can mount
    /// it.
    async fn overlay(project: &Path, differences: &Differences, scratch: &Path, program: &Program) -> Result<Self> {
        // The kernel would mount an overlay whose layers lie in the project, and then fail every program that walks it.
        ensure!(!scratch.real_path()?.starts_with(project), "our own folder lies inside the project");
        let bubblewrap =
            program.binary.bundled_bubblewrap().or_else(|| which::which("bwrap").ok()).context("no bwrap")?;
        let folder = new_folder(scratch)?;
        let [upper, work] = ["upper", "work"].map(|name| folder.path().join(name));
        let mut mount: Vec<OsString> = vec![bubblewrap.into()];
        mount.extend(["--die-with-parent", "--dev-bind", "/", "/", "--overlay-src"].map(Into::into));
        mount.extend([project.into(), "--overlay".into(), upper.clone().into(), work.clone().into(), project.into()]);
        let twin = Self { project: project.into(), kind: TwinKind::Overlay(mount.clone()), folder };
        fs::create_dir(&work)?;
        fs::create_dir(&upper)?;
        files::set_mode(&upper, files::mode(&project.metadata()?))?;
        lay_out(&upper, project, differences, overlay::hide)?;
        process::stdout_of(&mut process::under(&mount, Command::new("true")), b"").await?;
        Ok(twin)
    }

    /// Runs a check in the twin, always in a sandbox in which only the twin and the temporary folders can be written.
    /// `folder` is where the check runs in the project. `None` if that is outside the project, or the check does not
    /// run to its end.
    pub async fn run(
        &self,
        check: &Check,
        folder: &Path,
        rights: &Rights,
        program: &Program,
        limit: Duration,
    ) -> Option<CheckRun> {
        let folder = folder.real_path().or_log("cannot find a check's folder")?;
        let inner = folder.strip_prefix(&self.project).ok()?;
        let is_detected = check.is_detected();
        let ran = match &self.kind {
            TwinKind::Overlay(mount) => {
                let wrapper = [&mount[..], &["--chdir".into(), folder.clone().into()]].concat();
                let rights = rights.for_twin(&self.project, &self.project, &[]).started_by(wrapper);
                checks::run(&check.run, is_detected, &folder, Some(&rights), program, limit).await
            }
            TwinKind::Copy { root, hidden } => {
                let rights = rights.for_twin(root, &self.project, hidden);
                let mut ran =
                    checks::run(&check.run, is_detected, &root.join(inner), Some(&rights), program, limit).await;
                for text in ran.tests.failing.iter_mut().chain([&mut ran.output]) {
                    *text = text.replace(&*root.to_string_lossy(), &self.project.to_string_lossy());
                }
                ran
            }
        };
        ran.result.outcome.ran().then_some(ran)
    }

    /// Whether some of the project's own files are hidden from a check, which may then fail for want of them.
    pub fn hides_project_files(&self) -> bool {
        matches!(&self.kind, TwinKind::Copy { hidden, .. } if !hidden.is_empty())
    }
}

impl Drop for Twin {
    /// Removes the folder by force: the kernel leaves an overlay's work folder unreadable, and a check may leave a
    /// folder read-only, as Go does.
    fn drop(&mut self) {
        files::remove_folder(self.folder.path());
    }
}

fn new_folder(parent: &Path) -> std::io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("route-codex-twin-").tempdir_in(parent)?;
    files::set_mode(folder.path(), 0o700)?;
    Ok(folder)
}

/// Writes the differences under a folder of ours. `hide` is called with the place of each path that is to hold nothing.
///
/// A path is skipped if another difference already settles it: one above it makes it unreachable, or one below it needs
/// it to be a folder.
fn lay_out(
    root: &Path,
    project: &Path,
    differences: &Differences,
    hide: fn(&Path) -> std::io::Result<()>,
) -> Result<()> {
    for (path, content) in differences {
        let place = root.join(path);
        let is_below_a_file = path.ancestors().skip(1).any(|above| matches!(differences.get(above), Some(Some(_))));
        let is_now_a_folder = differences
            .range(path.clone()..)
            .skip(1)
            .take_while(|(inner, _)| inner.starts_with(path))
            .any(|(_, held)| held.is_some());
        let is_hidden_already =
            content.is_none() && path.ancestors().skip(1).any(|above| differences.contains_key(above));
        if is_below_a_file || is_now_a_folder || is_hidden_already {
            continue;
        }
        ensure!(
            !path.ancestors().skip(1).any(|above| root.join(above).is_symlink()),
            "{} lies behind a link",
            path.display()
        );
        fs::create_dir_all(place.parent().unwrap_or(root))?;
        match content {
            Some(content) => write_new(&place, content)?,
            None if project.join(path).symlink_metadata().is_ok() => hide(&place)?,
            None => {}
        }
    }
    Ok(())
}

/// Copies a project, within [`MOST_BYTES_COPIED`] and [`LONGEST_COPYING`]. No file is a hard link to its original, and
/// a link that leads into the project leads into the copy instead.
fn copy_all(project: &Path, root: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<()> {
    let (began, mut bytes) = (Instant::now(), 0);
    let walk = WalkDir::new(project).into_iter();
    for entry in
        walk.filter_entry(|entry| entry.depth() == 0 || entry.path().strip_prefix(project).is_ok_and(&is_wanted))
    {
        let entry = entry?;
        let place = root.join(entry.path().strip_prefix(project)?);
        if entry.file_type().is_dir() {
            fs::create_dir(&place)?;
        } else if entry.file_type().is_symlink() {
            let target = entry.path().read_link()?;
            files::create_link(&target.strip_prefix(project).map_or(target.clone(), |inner| root.join(inner)), &place)?;
        } else if entry.file_type().is_file() {
            bytes += entry.metadata()?.len();
            ensure!(
                bytes <= MOST_BYTES_COPIED && began.elapsed() < LONGEST_COPYING,
                "the project is too large to copy"
            );
            files::copy(entry.path(), &place)?;
        }
    }
    Ok(())
}
