//! Works out which files a [`Twin`](super::twin::Twin) holds for each [`TwinView`], and how far a run in it can be
//! trusted.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::checks::CheckRun;
use super::findings::TwinView;
use super::test_files::TestEdits;
use super::twin::Differences;
use super::work::Work;
use crate::checkpoint::content::FileState;
use crate::checkpoint::generated::{is_build_output, is_cache, is_installed};
use crate::checkpoint::take::Snapshot;
use crate::terms::ecosystems::ECOSYSTEMS;

/// How a twin differs from the project, and in what it falls short of the view that it stands for.
#[derive(Default)]
pub struct TwinLayout {
    pub differences: Differences,
    /// The paths among the differences that are put back to an earlier state, as opposed to withheld build output.
    pub sources: Vec<PathBuf>,
    /// Whether build output is left out, since it may have been made from the new code.
    pub lacks_build_output: bool,
    /// Whether something of the start cannot be had: its dependencies, or a file that was not kept.
    pub is_incomplete: bool,
}

/// What a [`TwinLayout`] is made from.
pub struct LayoutInputs<'a> {
    pub work: &'a Work,
    pub tests: &'a TestEdits,
    pub snapshot: &'a Snapshot,
    /// When this task began. [`Work::began`] is earlier if there is earlier work.
    pub task_began: Timestamp,
    /// When this verification's checks began. An ignored file that was written before then is the agent's doing.
    pub checks_began: Timestamp,
}

impl TwinLayout {
    /// Lays out a view. Fails if the snapshot cannot be read, or if the view needs an original test that was not kept.
    pub async fn of(view: TwinView, inputs: &LayoutInputs<'_>) -> Result<Self> {
        let mut layout = Self::default();
        let LayoutInputs { work, tests, .. } = inputs;
        let root = &work.change.root;
        if view == TwinView::OriginalTests {
            for (path, before) in &tests.test_files {
                let is_known = layout.put(path, before);
                ensure!(is_known, "what {} held was not kept", path.display());
            }
            return Ok(layout);
        }
        let (earlier, since) = if view == TwinView::BeforeThisTask {
            (&[][..], inputs.task_began)
        } else {
            (&work.earlier[..], work.began)
        };
        let checks_began = SystemTime::try_from(inputs.checks_began)?;
        let mut states = inputs.snapshot.start_of_what_only_checks_wrote().await?;
        // The deltas go newest first, so that each path ends with its oldest state.
        for delta in [&work.own].into_iter().chain(earlier.iter().rev()) {
            let changes = delta.edits.iter().filter(|edit| edit.is_a_change() && !edit.path.starts_with(".git"));
            states.extend(changes.map(|edit| (delta.root.join(&edit.path), edit.before.clone())));
        }
        for (file, state) in &states {
            match file.strip_prefix(root) {
                Ok(path) if view == TwinView::NewTestsOnStart && tests.test_files.contains_key(path) => {}
                Ok(path) => {
                    let is_known = layout.put(path, state);
                    layout.is_incomplete |= !is_known || pins_installed_packages(path);
                }
                Err(_) => layout.is_incomplete = true,
            }
        }
        for (file, written_at) in inputs.snapshot.ignored_since(since.try_into()?).await? {
            let Ok(path) = file.strip_prefix(root) else { continue };
            layout.withhold(root, path, written_at.is_some_and(|at| at < checks_began));
        }
        Ok(layout)
    }

    /// Puts a path back to an earlier state. Returns false, and does nothing, if that state is not known.
    fn put(&mut self, path: &Path, state: &FileState) -> bool {
        if *state == FileState::Unknown {
            return false;
        }
        self.differences.insert(path.into(), state.known().cloned());
        self.sources.push(path.into());
        true
    }

    /// Leaves out an ignored path that was written since the start. What it held then is not known, and what it holds
    /// now may have come from the new code, which would make a new break look old. Installed packages stay, but if the
    /// agent wrote them the layout is incomplete.
    fn withhold(&mut self, root: &Path, path: &Path, is_by_the_agent: bool) {
        let folders = || path.ancestors().filter(|place| *place != Path::new("")).map(|place| root.join(place));
        // Cargo marks its whole output as a cache, so a folder of build output does not count as one.
        let is_in_a_cache = folders().any(|folder| is_cache(&folder) && !is_build_output(&folder));
        if !is_in_a_cache && is_installed(root, path) {
            self.is_incomplete |= is_by_the_agent;
            return;
        }
        self.lacks_build_output |= !is_in_a_cache && is_by_the_agent;
        self.differences.entry(path.into()).or_default();
    }
}

/// Whether a file is the lock file of packages that are installed inside the project, which no twin can take back.
fn pins_installed_packages(path: &Path) -> bool {
    let installing = ECOSYSTEMS.iter().filter(|tools| !tools.dependencies.is_empty());
    installing.flat_map(|tools| tools.managers).any(|manager| path.ends_with(manager.lock_file))
}

/// Whether a check may have failed in the twin only because a file was missing there. That is so if it names no failing
/// test, or complains of a missing or forbidden file in a way that its run in the project did not.
pub fn may_have_failed_for_a_missing_file(in_twin: &CheckRun, in_project: &CheckRun) -> bool {
    let lines_in_project = in_project.steady_lines();
    in_twin.tests.failing.is_empty() || in_twin.missing_file_complaints().any(|line| !lines_in_project.contains(&line))
}
