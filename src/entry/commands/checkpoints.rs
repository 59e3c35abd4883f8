//! Which checkpoint `diff` and `undo` are about.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use crate::checkpoint::activity::ActivityStatus;
use crate::checkpoint::checkpoints::{Checkpoints, Label, LabelKind};
use crate::checkpoint::series::Series;
use crate::checkpoint::take::watched_root;
use crate::codex::launch::config::is_repository;
use crate::platform::files::RealPath;
use crate::platform::home::Home;
use crate::terms::TaskId;

/// Straight after Esc, a task has yet to close its checkpoint.
const PATIENCE: Duration = Duration::from_secs(3);
const NONE_HERE: &str = "no task in this project has a checkpoint. One is kept when a task changes a file, \
    unless --off or checkpoints.keep says otherwise";

/// The checkpoints, as seen from the current folder.
pub struct Here {
    pub checkpoints: Checkpoints,
    pub project: PathBuf,
}

/// One task or several, under the label of the newest.
pub struct Selection {
    pub label: Label,
    pub series: Series,
}

/// The root of the project that the current folder is in.
pub fn project_here() -> Result<PathBuf> {
    let folder = std::env::current_dir().and_then(|folder| folder.real_path());
    Ok(watched_root(&folder.context("the current folder cannot be read")?).into())
}

impl Selection {
    /// As in "task 2da5dcc1b16a-1", or "3 tasks, from 2da5dcc1b16a-1 on".
    pub fn name(label: &Label) -> String {
        match label.earlier_tasks.last() {
            None => format!("task {}", label.task),
            Some(first) => format!("{} tasks, from {first} on", label.earlier_tasks.len() + 1),
        }
    }
}

impl Here {
    pub fn open(home: &Home) -> Result<Self> {
        let checkpoints = Checkpoints::open_existing(&home.checkpoints())?.context(NONE_HERE)?;
        Ok(Self { checkpoints, project: project_here()? })
    }

    /// The newest first. A plain folder has no mark at its root, so a task may have run above this one.
    pub fn labels(&self) -> Result<Vec<Label>> {
        let is_plain = !is_repository(&self.project);
        let mut labels = self.checkpoints.labels()?;
        labels.retain(|label| label.root == self.project || (is_plain && self.project.starts_with(&label.root)));
        Ok(labels)
    }

    /// A task that is still at work in any of these folders after a moment, if there is one.
    pub fn task_at_work(&self, roots: &[PathBuf]) -> Result<Option<TaskId>> {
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

    pub fn task_at_work_here(&self) -> Result<Option<TaskId>> {
        self.task_at_work(std::slice::from_ref(&self.project))
    }

    pub fn is_undone(&self, task: &TaskId) -> Result<bool> {
        Ok(self.checkpoints.undo_of(task)?.is_some_and(|undo| undo.kind == LabelKind::Undone))
    }

    /// Each task's last attempt here, the newest first.
    pub fn last_attempts(&self) -> Result<Vec<Label>> {
        let mut seen = HashSet::new();
        Ok(self
            .labels()?
            .into_iter()
            .filter(|label| label.is_an_attempt() && seen.insert(label.task.clone()))
            .collect())
    }

    /// A task and all later ones here, without those that are undone or seem only to have read.
    pub fn since(&self, id: &str) -> Result<Selection> {
        let first = self.named(id)?;
        let mut attempts = self.last_attempts()?;
        let place = attempts.iter().position(|label| label.task == first.task);
        attempts.truncate(
            1 + place.with_context(|| format!("task {} ran in {}, and not here", first.task, first.root.display()))?,
        );
        // This fails if the latest work has no checkpoint, and so could not be taken back with the rest.
        self.latest()?;
        self.still_to_undo(attempts)?
            .with_context(|| format!("every task since {} is undone already, or only read", first.task))
    }

    /// Joins those of these attempts that are not undone, and that did more than read. Takes them newest first.
    pub fn still_to_undo(&self, attempts: impl IntoIterator<Item = Label>) -> Result<Option<Selection>> {
        let mut wanted = Vec::new();
        for label in attempts {
            if !self.is_undone(&label.task)? && !self.checkpoints.read(&label.id)?.seems_only_read {
                wanted.push(label);
            }
        }
        self.together(wanted)
    }

    pub fn alone(&self, label: Label) -> Result<Selection> {
        Ok(Selection { series: Series::of([self.checkpoints.read(&label.id)?]), label })
    }

    /// Takes attempts newest first. `None` if there are none.
    pub fn together(&self, attempts: Vec<Label>) -> Result<Option<Selection>> {
        let Some((newest, earlier)) = attempts.split_first() else { return Ok(None) };
        ensure!(
            earlier.iter().all(|label| label.root == newest.root),
            "those tasks ran in different folders; take them one at a time"
        );
        let deltas: Vec<_> = attempts.iter().map(|label| self.checkpoints.read(&label.id)).collect::<Result<_>>()?;
        let label = Label {
            earlier_tasks: earlier.iter().map(|label| label.task.clone()).collect(),
            end_was_seen: attempts.iter().all(|label| label.end_was_seen),
            ..newest.clone()
        };
        Ok(Some(Selection { label, series: Series::of(deltas) }))
    }

    /// The last attempt that an id fits, as the user typed it.
    pub fn named(&self, typed: &str) -> Result<Label> {
        let id = typed.trim().to_lowercase();
        let (run, number) = id.split_once('-').unwrap_or((&id, ""));
        let fits = |label: &Label| {
            let (its_run, its_number) = label.id.split_once('-').unwrap_or_default();
            let is_meant = number.is_empty() || format!("{its_number}.").starts_with(&format!("{number}."));
            label.is_an_attempt() && !run.is_empty() && its_run.starts_with(run) && is_meant
        };
        let found: Vec<_> = self.checkpoints.labels()?.into_iter().filter(fits).collect();
        let Some(last) = found.first() else {
            bail!(
                "{id:?} has no checkpoint: it changed no file, was killed, or is too old; `route-codex log` shows the tasks"
            );
        };
        let is_of_its_run = |other: &Label| other.task.run() == last.task.run();
        ensure!(found.iter().all(is_of_its_run), "several runs' ids start with {run:?}; give more of it");
        Ok(last.clone())
    }

    /// The last attempt here to change a file before a time, apart from those of one task. Ignored files do not count.
    pub fn latest_before(&self, time: Timestamp, apart_from: Option<&TaskId>) -> Result<Option<Label>> {
        let is_wanted =
            |label: &Label| label.is_an_attempt() && label.closed_at < time && Some(&label.task) != apart_from;
        for label in self.labels()?.into_iter().filter(is_wanted) {
            if self.checkpoints.read(&label.id)?.files().next().is_some() {
                return Ok(Some(label));
            }
        }
        Ok(None)
    }

    /// The last attempt of the latest task here to change a file.
    pub fn latest(&self) -> Result<Label> {
        let latest = self.latest_before(Timestamp::MAX, None)?;
        let active = self.checkpoints.activity_in(std::slice::from_ref(&self.project), Timestamp::MAX)?;
        let is_later =
            |task: &TaskId, began| latest.as_ref().is_none_or(|label| label.task == *task || label.closed_at < began);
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
