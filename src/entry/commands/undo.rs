//! `undo` puts back the files that tasks changed, and `redo` takes an undo back.
//!
//! Each says what will happen, asks, and then does all of it or nothing. [`choice`] decides which tasks an `undo`
//! means, the [`checkpoint`](crate::checkpoint) room plans and does the writing, and [`preview`] describes that plan to
//! the user.

mod choice;
mod preview;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use self::choice::way_further_back;
use self::preview::list_paths;
use super::project_checkpoints::{ProjectCheckpoints, SelectedTasks};
use crate::checkpoint::checkpoints::CheckpointLabel;
use crate::checkpoint::restore::RestorePlan;
use crate::checkpoint::series::Series;
use crate::checkpoint::undo::Restoration;
use crate::platform::console;
use crate::platform::foreground::Signals;
use crate::platform::home::Home;
use crate::platform::text::counted;
use crate::terms::TaskId;

/// The arguments of `undo`.
#[derive(Debug, Args)]
pub struct UndoArguments {
    /// A task, as `route-codex log` names it, such as 2da5dcc1b16a-1 [default: the latest session's last that is not undone]
    id: Option<String>,
    /// That task and all later ones in this project, as one step
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    since: Option<String>,
    /// The turns that Codex has reverted in the latest session, as with Esc-Esc
    #[arg(long, conflicts_with_all = ["id", "since"])]
    reverted: bool,
    /// Go ahead without asking
    #[arg(long, short)]
    yes: bool,
    /// Overwrite later edits that do not merge; redo brings them back
    #[arg(long)]
    force: bool,
}

/// The arguments of `redo`.
#[derive(Debug, Args)]
pub struct RedoArguments {
    /// A task that is undone, such as 2da5dcc1b16a-1 [default: the one that was undone last here]
    id: Option<String>,
    /// Go ahead without asking
    #[arg(long, short)]
    yes: bool,
}

/// Runs `undo`.
pub async fn undo(home: &Home, UndoArguments { id, since, reverted, yes, force }: UndoArguments) -> Result<()> {
    let project = ProjectCheckpoints::open(home)?;
    if id.is_none() {
        refuse_while_at_work(project.task_at_work_here()?)?;
    }
    let named = id.map(|id| project.named(&id)).transpose()?;
    let chosen = if let Some(unfinished) = choice::unfinished(&project, named.as_ref())? {
        Some(unfinished)
    } else if let Some(label) = named {
        if project.all.is_undone(&label.task)? {
            return say_it_is_undone(&project, &label);
        }
        Some(project.alone(label)?)
    } else if let Some(first) = since {
        Some(project.since(&first)?)
    } else if reverted {
        Some(choice::reverted_turns(home, &project)?)
    } else {
        choice::next_in_the_session(home, &project)?
    };
    let Some(SelectedTasks { label, series: Series { delta, entangled } }) = chosen else {
        return say_nothing_is_left(&project);
    };
    let task = &label.task;
    ensure!(
        label.end_was_seen || force,
        "the end of task {task} was not seen, so its checkpoint may hold edits that you made later; \
         look with `route-codex diff {task}`, and add --force to go ahead"
    );
    let restoration = project.all.plan_undo(&label, &delta)?;
    let RestorePlan { conflicts, blocked, .. } = &restoration.plan;
    ensure!(
        (restoration.plan.is_clean() && entangled.is_empty()) || force,
        "nothing was written, because these have changed since in a way that does not merge: {}\n\
         Add --force to go ahead; `route-codex redo` then brings your edits back.",
        list_paths(conflicts.iter().chain(blocked).chain(&entangled))
    );

    console::out(preview::of_undo(&label, &delta, &restoration).await)?;
    let count = restoration.plan.steps.edits.len();
    confirm_and_ensure_no_task_at_work(&project, &restoration, yes)?;
    uninterrupted(|| restoration.undo())?;
    match count {
        0 => console::out(format!("No file had to be put back.\n{}", way_further_back(&project, &label)?)),
        _ => console::out(format!("Put back {}. `route-codex redo` takes this back.\n", counted(count, "file"))),
    }
}

/// Runs `redo`.
pub fn redo(home: &Home, RedoArguments { id, yes }: RedoArguments) -> Result<()> {
    let project = ProjectCheckpoints::open(home)?;
    let undo = undo_to_take_back(&project, id.as_deref())?;
    let restoration = project.all.plan_redo(&undo)?;
    let RestorePlan { conflicts, blocked, .. } = &restoration.plan;
    ensure!(
        restoration.plan.is_clean(),
        "nothing was written, because these have changed since the undo in a way that does not merge: {}\n\
         Set those edits aside, and run this again.",
        list_paths(conflicts.iter().chain(blocked))
    );

    console::out(preview::of_redo(&undo, &restoration.plan))?;
    let count = restoration.plan.steps.edits.len();
    confirm_and_ensure_no_task_at_work(&project, &restoration, yes)?;
    uninterrupted(|| restoration.redo())?;
    console::out(format!("Brought back {}.\n", counted(count, "file")))
}

/// The record of the undo that `redo` is to take back: that of the task with this id, or else the latest here.
fn undo_to_take_back(project: &ProjectCheckpoints, id: Option<&str>) -> Result<CheckpointLabel> {
    let Some(id) = id else {
        let latest = project.labels()?.into_iter().find(|label| !label.is_an_attempt());
        return latest.context("no task in this project is undone, so there is nothing to redo");
    };
    let id = id.trim().to_lowercase();
    // An undo's record outlasts its task's checkpoint, and then only the whole id finds it.
    let task = project.named(&id).map_or(id.as_str().into(), |label| label.task);
    project.all.undo_of(&task)?.with_context(|| format!("{id:?} is not the id of a task that is undone"))
}

/// Says that the named task is undone already, and how to reach the task before it.
fn say_it_is_undone(project: &ProjectCheckpoints, label: &CheckpointLabel) -> Result<()> {
    let earlier = way_further_back(project, label)?;
    console::out(format!("Task {} is undone already; `route-codex redo` takes that back.\n{earlier}", label.task))
}

/// Says that the latest session has nothing left to undo, and how to reach the task before it.
fn say_nothing_is_left(project: &ProjectCheckpoints) -> Result<()> {
    let latest = project.latest()?;
    let first = project.last_attempts()?.into_iter().rfind(|label| label.thread == latest.thread).unwrap_or(latest);
    console::out(format!("The latest session has nothing left to undo.\n{}", way_further_back(project, &first)?))
}

/// Asks the user to agree to the writing, and then makes sure that no task is at work where it will write. The order
/// matters, because a task may begin while the user thinks.
fn confirm_and_ensure_no_task_at_work(
    project: &ProjectCheckpoints,
    restoration: &Restoration<'_>,
    yes: bool,
) -> Result<()> {
    let steps = &restoration.plan.steps;
    console::confirm(yes || steps.edits.is_empty(), "nothing was written")?;
    let files = steps.edits.iter().map(|step| steps.root.join(&step.path));
    let places: Vec<_> = [steps.root.clone()].into_iter().chain(steps.other_roots.clone()).chain(files).collect();
    refuse_while_at_work(project.task_at_work(&places)?)
}

/// Does the writing with Ctrl-C caught, so that it does not stop halfway.
fn uninterrupted(write: impl FnOnce() -> Result<()>) -> Result<()> {
    let _caught = Signals::catch()?;
    write()
}

/// Fails if there is a task at work, whose edits our writing could collide with.
fn refuse_while_at_work(task: Option<TaskId>) -> Result<()> {
    match task {
        Some(task) => {
            bail!("nothing was written, because task {task} is at work here; wait for it, or stop it with Esc")
        }
        None => Ok(()),
    }
}
