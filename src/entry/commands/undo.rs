//! `undo` and `redo`: say what will happen, ask, and do all of it or nothing.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::checkpoints::Here;
use crate::ledger::lines::words::local_time;
use crate::platform::console;
use crate::platform::home::Home;
use crate::platform::text::{counted, joined};
use crate::report::render::sheet::Sheet;
use crate::snapshot::checkpoints::Label;
use crate::snapshot::content::FileState;
use crate::snapshot::delta::{Delta, FileEdit};
use crate::snapshot::restore::RestorePlan;
use crate::snapshot::undo::Restoration;

#[derive(Debug, Args)]
pub struct UndoArguments {
    /// A task, as `route-codex report` names it, such as 2da5dcc1b16a-1 [default: the latest here that changed a file]
    id: Option<String>,
    /// Go ahead without asking
    #[arg(long, short)]
    yes: bool,
    /// Overwrite later edits that do not merge; redo brings them back
    #[arg(long)]
    force: bool,
}

pub fn undo(home: &Home, UndoArguments { id, yes, force }: UndoArguments) -> Result<()> {
    let here = Here::open(home)?;
    if id.is_none() {
        refuse_during(here.task_at_work_here()?)?;
    }
    let (label, change) = here.attempt(id.as_deref())?;
    let task = &label.task;
    if here.is_undone(task)? {
        let earlier = way_further_back(&here, &label)?;
        return console::out(format!("Task {task} is undone already; `route-codex redo` takes that back.\n{earlier}"));
    }
    ensure!(
        label.end_was_seen || force,
        "the end of task {task} was not seen, so its checkpoint may hold edits that you made later; \
         look with `route-codex diff {task}`, and add --force to go ahead"
    );
    let restoration = here.checkpoints.plan_undo(&label, &change)?;
    let RestorePlan { conflicts, blocked, .. } = &restoration.plan;
    ensure!(
        restoration.plan.is_clean() || force,
        "nothing was written, because these have changed since in a way that does not merge: {}\n\
         Add --force to go ahead; `route-codex redo` then brings your edits back.",
        names(conflicts.iter().chain(blocked))
    );

    let mut sheet = Sheet::default();
    sheet.heading(format!("Undo task {task}, of {}", local_time(label.closed_at)));
    sheet.command("in", &label.root.to_string_lossy());
    list_steps(&mut sheet, &restoration.plan);
    list_limits(&mut sheet, &change, &restoration.plan);
    console::out(sheet)?;
    let count = restoration.plan.steps.edits.len();
    agree(&here, &restoration, yes)?;
    restoration.undo()?;
    match count {
        0 => console::out(format!("No file had to be put back.\n{}", way_further_back(&here, &label)?)),
        _ => console::out(format!("Put back {}. `route-codex redo` takes this back.\n", counted(count, "file"))),
    }
}

fn way_further_back(here: &Here, from: &Label) -> Result<String> {
    let is_earlier =
        |other: &Label| other.is_an_attempt() && other.task != from.task && other.closed_at < from.closed_at;
    let earlier = here.labels()?.into_iter().find(is_earlier);
    Ok(earlier.map_or(String::new(), |earlier| format!("For the task before it: route-codex undo {}\n", earlier.task)))
}

pub fn redo(home: &Home, yes: bool) -> Result<()> {
    let here = Here::open(home)?;
    let undo = here.labels()?.into_iter().find(|label| !label.is_an_attempt());
    let undo = undo.context("no task in this project is undone, so there is nothing to redo")?;
    let restoration = here.checkpoints.plan_redo(&undo)?;
    let RestorePlan { conflicts, blocked, .. } = &restoration.plan;
    ensure!(
        restoration.plan.is_clean(),
        "nothing was written, because these have changed since the undo in a way that does not merge: {}\n\
         Set those edits aside, and run this again.",
        names(conflicts.iter().chain(blocked))
    );

    let mut sheet = Sheet::default();
    sheet.heading(format!("Redo task {}", undo.task));
    sheet.command("in", &undo.root.to_string_lossy());
    list_steps(&mut sheet, &restoration.plan);
    console::out(sheet)?;
    let count = restoration.plan.steps.edits.len();
    agree(&here, &restoration, yes)?;
    restoration.redo()?;
    console::out(format!("Brought back {}.\n", counted(count, "file")))
}

/// The user may take long to answer, so what was planned is checked once more.
fn agree(here: &Here, restoration: &Restoration<'_>, yes: bool) -> Result<()> {
    let steps = &restoration.plan.steps;
    console::confirm(yes || steps.edits.is_empty(), "nothing was written")?;
    refuse_during(here.task_at_work(&[std::slice::from_ref(&steps.root), &steps.other_roots].concat())?)?;
    ensure!(restoration.is_current(), "nothing was written, because a file changed meanwhile; run this again");
    Ok(())
}

fn refuse_during(task: Option<String>) -> Result<()> {
    match task {
        Some(task) => {
            bail!("nothing was written, because task {task} is at work here; wait for it, or stop it with Esc")
        }
        None => Ok(()),
    }
}

fn list_steps(sheet: &mut Sheet, plan: &RestorePlan) {
    for FileEdit { path, after, .. } in &plan.steps.edits {
        let remark = match (plan.merged.contains(path), plan.conflicts.contains(path)) {
            (true, _) => ", keeping your later edit",
            (_, true) => ", losing your later edit",
            _ => "",
        };
        sheet.field(
            if *after == FileState::Absent { "delete" } else { "restore" },
            format!("{}{remark}", path.display()),
        );
    }
}

fn list_limits(sheet: &mut Sheet, change: &Delta, plan: &RestorePlan) {
    let unknown = change.edits.iter().filter(|edit| !edit.can_be_restored()).map(FileEdit::with_its_omission);
    let blocked = plan.blocked.iter().map(|path| format!("{} (something else is in its place)", path.display()));
    let is_a_step = |edit: &&FileEdit| plan.steps.edits.iter().any(|step| step.path == edit.path);
    let unproven = change.edits.iter().filter(|edit| !edit.is_proven).filter(is_a_step).map(|edit| &edit.path);
    let commits = change.commits.iter().map(|id| id.get(..10).unwrap_or(id));
    for (what, list) in [
        ("Cannot be restored", joined(unknown.chain(blocked), ", ")),
        ("Not proven to be the agent's; a command may have written it, or you", names(unproven)),
        ("The task made commits, which stay", joined(commits, ", ")),
        ("Refs that moved, and stay where they are", joined(change.moved_refs.iter().map(|moved| &moved.name), ", ")),
    ] {
        if !list.is_empty() {
            sheet.blank();
            sheet.paragraph(0, format!("{what}: {list}"));
        }
    }
    sheet.blank();
}

fn names<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    joined(paths.map(|path| path.display()), ", ")
}
