//! Finds the checkpoints that `diff`, `undo` and `redo` are about, among those of the current project.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use crate::checkpoint::activity::ActivityStatus;
use crate::checkpoint::checkpoints::{CheckpointLabel, Checkpoints, last_attempts};
use crate::checkpoint::series::Series;
use crate::checkpoint::take::watched_root;
use crate::codex::launch::config::is_repository;
use crate::platform::files::RealPath;
use crate::platform::home::Home;
use crate::terms::TaskId;

/// How long we wait for a task to stop working. Straight after Esc, a task has yet to close its checkpoint.
const CLOSING_TIME: Duration = Duration::from_secs(3);
const NONE_HERE: &str = "no task in this project has a checkpoint. One is kept when a task changes a file, \
    unless --off or checkpoints.keep says otherwise";

/// The checkpoints of the project that the current folder is in. "Here", in its methods, means that project.
pub struct ProjectCheckpoints {
    /// The checkpoints of all projects.
    pub all: Checkpoints,
    /// The root of the project that the current folder is in.
    pub root: PathBuf,
}

/// The change that a command is to show or undo: that of one task, or of several as one step.
pub struct SelectedTasks {
    /// The label of the newest task's attempt. For several tasks it is a copy, with the others as its `earlier_tasks`.
    pub label: CheckpointLabel,
    /// The tasks' joined change, and the paths at which it also holds an edit that was made between them.
    pub series: Series,
}

impl ProjectCheckpoints {
    /// Opens the checkpoints. Fails, with an explanation for the user, if none were ever kept.
    pub fn open(home: &Home) -> Result<Self> {
        let all = Checkpoints::open_existing(&home.checkpoints())?.context(NONE_HERE)?;
        Ok(Self { all, root: current_project_root()? })
    }

    /// The labels of the attempts and undos here, newest first. In a folder that is no repository, those of the folders
    /// above it count too, since nothing marks such a project's root.
    pub fn labels(&self) -> Result<Vec<CheckpointLabel>> {
        let is_plain = !is_repository(&self.root);
        let mut labels = self.all.labels()?;
        labels.retain(|label| label.root == self.root || (is_plain && self.root.starts_with(&label.root)));
        Ok(labels)
    }

    /// A task that could write to any of these paths, and does not stop within [`CLOSING_TIME`].
    pub fn task_at_work(&self, paths: &[PathBuf]) -> Result<Option<TaskId>> {
        let asked = Instant::now();
        loop {
            let mut active = self.all.activity_in(paths, Timestamp::MAX)?.into_iter();
            let at_work = active.find(|task| task.status == ActivityStatus::AtWork);
            if at_work.is_none() || asked.elapsed() > CLOSING_TIME {
                return Ok(at_work.map(|at_work| at_work.task));
            }
            std::thread::sleep(CLOSING_TIME / 100);
        }
    }

    /// A task that is at work in this project, and does not stop within [`CLOSING_TIME`].
    pub fn task_at_work_here(&self) -> Result<Option<TaskId>> {
        self.task_at_work(std::slice::from_ref(&self.root))
    }

    /// Each task's last attempt here, the newest first.
    pub fn last_attempts(&self) -> Result<Vec<CheckpointLabel>> {
        Ok(last_attempts(self.labels()?).collect())
    }

    /// Selects the task with this id and all later ones here, without those that are undone or seem only to have read.
    pub fn since(&self, id: &str) -> Result<SelectedTasks> {
        let first = self.named(id)?;
        let mut attempts = self.last_attempts()?;
        let place = attempts.iter().position(|label| label.task == first.task);
        let place =
            place.with_context(|| format!("task {} ran in {}, and not here", first.task, first.root.display()))?;
        attempts.truncate(place + 1);
        // This call fails if the latest work has no checkpoint, and so could not be taken back with the rest.
        self.latest()?;
        self.still_to_undo(attempts)?
            .with_context(|| format!("every task since {} is undone already, or only read", first.task))
    }

    /// Selects those of these attempts, given newest first, that have a change
    /// [left to undo](Checkpoints::delta_left_to_undo). `None` if there are none.
    pub fn still_to_undo(&self, attempts: impl IntoIterator<Item = CheckpointLabel>) -> Result<Option<SelectedTasks>> {
        let mut wanted = Vec::new();
        for label in attempts {
            if self.all.delta_left_to_undo(&label)?.is_some() {
                wanted.push(label);
            }
        }
        self.together(wanted)
    }

    /// Selects one attempt.
    pub fn alone(&self, label: CheckpointLabel) -> Result<SelectedTasks> {
        Ok(SelectedTasks { series: Series::of([self.all.read(&label.id)?]), label })
    }

    /// Selects these attempts, given newest first, as one step. `None` if there are none.
    pub fn together(&self, attempts: Vec<CheckpointLabel>) -> Result<Option<SelectedTasks>> {
        let Some((newest, earlier)) = attempts.split_first() else { return Ok(None) };
        ensure!(
            earlier.iter().all(|label| label.root == newest.root),
            "those tasks ran in different folders; take them one at a time"
        );
        let deltas: Vec<_> = attempts.iter().map(|label| self.all.read(&label.id)).collect::<Result<_>>()?;
        let label = CheckpointLabel {
            earlier_tasks: earlier.iter().map(|label| label.task.clone()).collect(),
            end_was_seen: attempts.iter().all(|label| label.end_was_seen),
            ..newest.clone()
        };
        Ok(Some(SelectedTasks { label, series: Series::of(deltas) }))
    }

    /// The latest attempt, in any project, that fits an id as the user typed it. The id is the start of a run's id,
    /// optionally followed by `-TASK` or `-TASK.ATTEMPT`.
    pub fn named(&self, typed: &str) -> Result<CheckpointLabel> {
        let id = typed.trim().to_lowercase();
        let (run, number) = id.split_once('-').unwrap_or((&id, ""));
        let fits = |label: &CheckpointLabel| {
            let (its_run, its_number) = label.id.split_once('-').unwrap_or_default();
            let is_meant = number.is_empty() || format!("{its_number}.").starts_with(&format!("{number}."));
            label.is_an_attempt() && !run.is_empty() && its_run.starts_with(run) && is_meant
        };
        let found: Vec<_> = self.all.labels()?.into_iter().filter(fits).collect();
        let Some(newest) = found.first() else {
            bail!(
                "{id:?} has no checkpoint: it changed no file, was killed, or is too old; `route-codex log` shows the tasks"
            );
        };
        let is_of_its_run = |other: &CheckpointLabel| other.task.run() == newest.task.run();
        ensure!(found.iter().all(is_of_its_run), "several runs' ids start with {run:?}; give more of it");
        Ok(newest.clone())
    }

    /// The last attempt here to change a file before a time, apart from those of one task. Ignored files do not count.
    pub fn latest_before(&self, time: Timestamp, apart_from: Option<&TaskId>) -> Result<Option<CheckpointLabel>> {
        let is_wanted = |label: &CheckpointLabel| {
            label.is_an_attempt() && label.closed_at < time && Some(&label.task) != apart_from
        };
        for label in self.labels()?.into_iter().filter(is_wanted) {
            if self.all.read(&label.id)?.files().next().is_some() {
                return Ok(Some(label));
            }
        }
        Ok(None)
    }

    /// The last attempt of the latest task here to change a file. Fails if there is none, or if later work has no
    /// checkpoint, since the user would then get an older change than they mean.
    pub fn latest(&self) -> Result<CheckpointLabel> {
        let latest = self.latest_before(Timestamp::MAX, None)?;
        let active = self.all.activity_in(std::slice::from_ref(&self.root), Timestamp::MAX)?;
        // Work is later than the latest checkpoint if it began after that, or if it continues that checkpoint's task.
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

/// The root of the project that the current folder is in.
pub fn current_project_root() -> Result<PathBuf> {
    let folder = std::env::current_dir().and_then(|folder| folder.real_path());
    Ok(watched_root(&folder.context("the current folder cannot be read")?).into())
}
