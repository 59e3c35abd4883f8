//! Which checkpoint `diff` and `undo` are about.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use crate::codex::launch::config::is_repository;
use crate::platform::files::RealPath;
use crate::platform::home::Home;
use crate::snapshot::activity::ActivityStatus;
use crate::snapshot::checkpoints::{Checkpoints, Label, Role};
use crate::snapshot::delta::Delta;
use crate::snapshot::take::watched_root;

/// Straight after Esc, a task has yet to close its checkpoint.
const PATIENCE: Duration = Duration::from_secs(3);
const NONE_HERE: &str = "no task in this project has a checkpoint. One is kept when a task changes a file, \
    unless --off or checkpoints.keep says otherwise";

/// The checkpoints, as seen from the current folder.
pub struct Here {
    pub checkpoints: Checkpoints,
    pub project: PathBuf,
}

impl Here {
    pub fn open(home: &Home) -> Result<Self> {
        let folder = std::env::current_dir()
            .and_then(|folder| folder.real_path())
            .context("the current folder cannot be read")?;
        let checkpoints = Checkpoints::open_existing(&home.checkpoints())?.context(NONE_HERE)?;
        Ok(Self { checkpoints, project: watched_root(&folder).into() })
    }

    /// The newest first. A plain folder has no mark at its root, so a task may have run above this one.
    pub fn labels(&self) -> Result<Vec<Label>> {
        let is_plain = !is_repository(&self.project);
        let mut labels = self.checkpoints.labels()?;
        labels.retain(|label| label.root == self.project || (is_plain && self.project.starts_with(&label.root)));
        Ok(labels)
    }

    /// A task that is still at work in any of these folders after a moment, if there is one.
    pub fn task_at_work(&self, roots: &[PathBuf]) -> Result<Option<String>> {
        let asked = Instant::now();
        loop {
            let mut active = self.checkpoints.activity_in(roots, Timestamp::MAX)?.into_iter();
            let at_work = active.find(|task| task.status == ActivityStatus::AtWork);
            if at_work.is_none() || asked.elapsed() > PATIENCE {
                return Ok(at_work.map(|at_work| at_work.task));
            }
            std::thread::sleep(PATIENCE / 100);
        }
    }

    pub fn task_at_work_here(&self) -> Result<Option<String>> {
        self.task_at_work(std::slice::from_ref(&self.project))
    }

    pub fn is_undone(&self, task: &str) -> Result<bool> {
        Ok(self.checkpoints.undo_of(task)?.is_some_and(|undo| undo.role == Role::Undone))
    }

    /// The last attempt that the id fits, or with none, that of the latest task here to change a file.
    pub fn attempt(&self, id: Option<&str>) -> Result<(Label, Delta)> {
        let label = match id {
            Some(id) => self.named(&id.trim().to_lowercase())?,
            None => self.latest()?,
        };
        let delta = self.checkpoints.read(&label.id)?;
        Ok((label, delta))
    }

    fn named(&self, id: &str) -> Result<Label> {
        let (run, number) = id.split_once('-').unwrap_or((id, ""));
        let fits = |label: &Label| {
            let (its_run, its_number) = label.id.split_once('-').unwrap_or_default();
            let is_meant = number.is_empty() || format!("{its_number}.").starts_with(&format!("{number}."));
            label.is_an_attempt() && !run.is_empty() && its_run.starts_with(run) && is_meant
        };
        let found: Vec<_> = self.checkpoints.labels()?.into_iter().filter(fits).collect();
        let Some(last) = found.first() else {
            bail!(
                "{id:?} has no checkpoint: it changed no file, was killed, or is too old; `route-codex report list` shows the runs"
            );
        };
        let is_of_its_run = |other: &Label| other.task.split('-').next() == last.task.split('-').next();
        ensure!(found.iter().all(is_of_its_run), "several runs' ids start with {run:?}; give more of it");
        Ok(last.clone())
    }

    /// The last attempt here to change a file before a time, apart from those of one task. Ignored files do not count.
    pub fn latest_before(&self, time: Timestamp, apart_from: Option<&str>) -> Result<Option<Label>> {
        let is_wanted =
            |label: &Label| label.is_an_attempt() && label.closed_at < time && Some(&*label.task) != apart_from;
        for label in self.labels()?.into_iter().filter(is_wanted) {
            if self.checkpoints.read(&label.id)?.files().next().is_some() {
                return Ok(Some(label));
            }
        }
        Ok(None)
    }

    fn latest(&self) -> Result<Label> {
        let latest = self.latest_before(Timestamp::MAX, None)?;
        let active = self.checkpoints.activity_in(std::slice::from_ref(&self.project), Timestamp::MAX)?;
        let is_later =
            |task: &str, began| latest.as_ref().is_none_or(|label| label.task == task || label.closed_at < began);
        if let Some(lost) = active.iter().find(|task| task.lacks_checkpoint && is_later(&task.task, task.began)) {
            let why = match lost.status {
                ActivityStatus::Killed => "route-codex was killed",
                _ => "it could not be kept",
            };
            let earlier = latest.map(|label| format!("; to reach the checkpoint before that, name it: {}", label.id));
            bail!("task {} has no checkpoint of its last work, since {why}{}", lost.task, earlier.unwrap_or_default());
        }
        latest.context(NONE_HERE)
    }
}
