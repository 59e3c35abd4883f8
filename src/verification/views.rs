//! What the [`Twin`](super::twin::Twin) holds for each question that is put to it, and how far its answer can be trusted.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::checks::Ran;
use super::findings::View;
use super::test_files::TestEdits;
use super::twin::Differences;
use super::work::Examined;
use crate::checkpoint::content::FileState;
use crate::checkpoint::generated::{is_build_output, is_cache, is_installed};
use crate::checkpoint::take::Snapshot;
use crate::terms::ecosystems::ECOSYSTEMS;

/// How a twin differs from the project, and in what it falls short of the view that it stands for.
#[derive(Default)]
pub struct Layout {
    pub differences: Differences,
    /// The paths among the differences that the work itself changed.
    pub sources: Vec<PathBuf>,
    /// Whether build output is left out, since it may have been made from the new code.
    pub lacks_output: bool,
    /// Whether something of the start cannot be had: its dependencies, or a file that was not kept.
    pub is_incomplete: bool,
}

/// What a layout is made from.
pub struct Materials<'a> {
    pub work: &'a Examined,
    pub tests: &'a TestEdits,
    pub snapshot: &'a Snapshot,
    pub task_began: Timestamp,
    pub checks_began: Timestamp,
}

impl Layout {
    pub async fn of(view: View, from: &Materials<'_>) -> Result<Self> {
        let mut layout = Self::default();
        let Materials { work, tests, .. } = from;
        let root = &work.change.root;
        if view == View::OriginalTests {
            for (path, before) in &tests.tests {
                layout.put(path, before).with_context(|| format!("what {} held was not kept", path.display()))?;
            }
            return Ok(layout);
        }
        let (earlier, since) =
            if view == View::OwnStart { (&[][..], from.task_began) } else { (&work.earlier[..], work.began) };
        let checks_began = SystemTime::try_from(from.checks_began)?;
        let mut states = from.snapshot.before_checks().await?;
        for delta in [&work.own].into_iter().chain(earlier.iter().rev()) {
            let changes = delta.edits.iter().filter(|edit| edit.is_a_change() && !edit.path.starts_with(".git"));
            states.extend(changes.map(|edit| (delta.root.join(&edit.path), edit.before.clone())));
        }
        for (file, state) in &states {
            match file.strip_prefix(root) {
                Ok(path) if view == View::NewTestsOnStart && tests.tests.contains_key(path) => {}
                Ok(path) => layout.is_incomplete |= layout.put(path, state).is_none() || pins_installed_packages(path),
                Err(_) => layout.is_incomplete = true,
            }
        }
        for (file, written_at) in from.snapshot.ignored_since(since.try_into()?).await? {
            let Ok(path) = file.strip_prefix(root) else { continue };
            layout.withhold(root, path, written_at.is_some_and(|at| at < checks_began));
        }
        Ok(layout)
    }

    /// `None` if the state is not known.
    fn put(&mut self, path: &Path, state: &FileState) -> Option<()> {
        if *state == FileState::Unknown {
            return None;
        }
        self.differences.insert(path.into(), state.known().cloned());
        self.sources.push(path.into());
        Some(())
    }

    /// Takes in an ignored path that was written since the start. What it held then is not known, and what it holds now may
    /// have come from the new code, which would make a new break look old.
    fn withhold(&mut self, root: &Path, path: &Path, is_by_the_agent: bool) {
        let folders = || path.ancestors().filter(|place| *place != Path::new("")).map(|place| root.join(place));
        // Cargo marks its whole output as a cache.
        let is_in_a_cache = folders().any(|folder| is_cache(&folder) && !is_build_output(&folder));
        if !is_in_a_cache && is_installed(root, path) {
            self.is_incomplete |= is_by_the_agent;
            return;
        }
        self.lacks_output |= !is_in_a_cache && is_by_the_agent;
        self.differences.entry(path.into()).or_default();
    }
}

/// Whether a file is the lock file of packages that are installed inside the project, which no twin can take back.
fn pins_installed_packages(path: &Path) -> bool {
    let installing = ECOSYSTEMS.iter().filter(|tools| !tools.dependencies.is_empty());
    installing.flat_map(|tools| tools.managers).any(|manager| path.ends_with(manager.lock_file))
}

/// Whether a run in a twin that lacks something may have failed for that: it names no test, or it complains of a missing or
/// forbidden file in a way that the run in the project did not.
pub fn may_have_failed_for_want(in_twin: &Ran, in_project: &Ran) -> bool {
    let usual = in_project.steady_lines();
    in_twin.tests.failing.is_empty() || in_twin.complaints_of_want().any(|line| !usual.contains(&line))
}
