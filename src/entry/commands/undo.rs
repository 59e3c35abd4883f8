//! `undo` and `redo`: say what will happen, ask, and do all of it or nothing.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::checkpoints::{Here, Selection};
use crate::checkpoint::checkpoints::{Label, LabelKind};
use crate::checkpoint::content::FileState;
use crate::checkpoint::delta::{Delta, FileEdit};
use crate::checkpoint::refs;
use crate::checkpoint::restore::RestorePlan;
use crate::checkpoint::series::Series;
use crate::checkpoint::undo::Restoration;
use crate::codex::launch::program::codex_home;
use crate::codex::log::LogFiles;
use crate::history::run::{Mode, Report};
use crate::history::turns::reverted_tasks;
use crate::ledger::lines::words::local_time;
use crate::ledger::store::Store;
use crate::ledger::store::queries::TaskFilter;
use crate::platform::console;
use crate::platform::environment::Environment;
use crate::platform::foreground::Signals;
use crate::platform::home::Home;
use crate::platform::text::{counted, joined};
use crate::platform::trace::OrLog;
use crate::report::render::sheet::Sheet;
use crate::terms::TaskId;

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

#[derive(Debug, Args)]
pub struct RedoArguments {
    /// A task that is undone, such as 2da5dcc1b16a-1 [default: the one that was undone last here]
    id: Option<String>,
    /// Go ahead without asking
    #[arg(long, short)]
    yes: bool,
}

pub async fn undo(home: &Home, UndoArguments { id, since, reverted, yes, force }: UndoArguments) -> Result<()> {
    let here = Here::open(home)?;
    if id.is_none() {
        refuse_during(here.task_at_work_here()?)?;
    }
    let named = id.map(|id| here.named(&id)).transpose()?;
    let chosen = match (unfinished(&here, named.as_ref())?, named, since) {
        (Some(unfinished), ..) => Some(unfinished),
        (_, Some(label), _) if here.is_undone(&label.task)? => {
            let earlier = way_further_back(&here, &label)?;
            return console::out(format!(
                "Task {} is undone already; `route-codex redo` takes that back.\n{earlier}",
                label.task
            ));
        }
        (_, Some(label), _) => Some(here.alone(label)?),
        (_, _, Some(first)) => Some(here.since(&first)?),
        _ if reverted => Some(reverted_turns(home, &here)?),
        _ => next_in_the_session(home, &here)?,
    };
    let Some(Selection { label, series: Series { change, entangled } }) = chosen else { return nothing_left(&here) };
    let task = &label.task;
    ensure!(
        label.end_was_seen || force,
        "the end of task {task} was not seen, so its checkpoint may hold edits that you made later; \
         look with `route-codex diff {task}`, and add --force to go ahead"
    );
    let restoration = here.checkpoints.plan_undo(&label, &change)?;
    let RestorePlan { conflicts, blocked, .. } = &restoration.plan;
    ensure!(
        (restoration.plan.is_clean() && entangled.is_empty()) || force,
        "nothing was written, because these have changed since in a way that does not merge: {}\n\
         Add --force to go ahead; `route-codex redo` then brings your edits back.",
        names(conflicts.iter().chain(blocked).chain(&entangled))
    );

    let mut sheet = Sheet::default();
    sheet.heading(format!("Undo {}, of {}", Selection::name(&label), local_time(label.closed_at)));
    sheet.command("in", &label.root.to_string_lossy());
    list_steps(&mut sheet, &restoration.plan);
    list_limits(&mut sheet, &change, &restoration);
    note_other_branch(&mut sheet, &change).await;
    sheet.blank();
    console::out(sheet)?;
    let count = restoration.plan.steps.edits.len();
    agree(&here, &restoration, yes)?;
    uninterrupted(|| restoration.undo())?;
    match count {
        0 => console::out(format!("No file had to be put back.\n{}", way_further_back(&here, &label)?)),
        _ => console::out(format!("Put back {}. `route-codex redo` takes this back.\n", counted(count, "file"))),
    }
}

/// The tasks of an undo that did not finish, which come before any others. A `named` task's own is finished by undoing that.
fn unfinished(here: &Here, named: Option<&Label>) -> Result<Option<Selection>> {
    let is_meant =
        |undo: &Label| named.is_none_or(|named| !undo.earlier_tasks.is_empty() && undo.takes_in(&named.task));
    let Some(undo) = here.labels()?.into_iter().find(|label| label.kind == LabelKind::Undoing && is_meant(label))
    else {
        return Ok(None);
    };
    here.together(here.last_attempts()?.into_iter().filter(|attempt| undo.takes_in(&attempt.task)).collect())
}

/// The latest task of the latest session that is not undone, and that an undo would change a file for.
fn next_in_the_session(home: &Home, here: &Here) -> Result<Option<Selection>> {
    let latest = here.latest()?;
    for label in here.last_attempts()?.into_iter().filter(|label| label.thread == latest.thread) {
        let selection = here.alone(label)?;
        let Selection { label, series: Series { change, .. } } = &selection;
        if here.is_undone(&label.task)? {
            continue;
        }
        let restoration = here.checkpoints.plan_undo(label, change)?;
        // The user should hear of what cannot be put back, before an older task goes in its place.
        let has_news = !restoration.spared.is_empty()
            || change.edits.iter().any(|edit| edit.is_a_change() && !edit.can_be_restored());
        if !restoration.is_idle() || (has_news && *label == latest) {
            refuse_if_ambiguous(home, here, label, change)?;
            return Ok(Some(selection));
        }
    }
    Ok(None)
}

fn reverted_turns(home: &Home, here: &Here) -> Result<Selection> {
    // Codex names the thread to a command that is typed after a `!`.
    let thread = Environment::default()
        .get("CODEX_THREAD_ID")
        .map_or_else(|| here.latest().map(|label| label.thread), |id| Ok(id.into()))?;
    let tasks = reverted_tasks(&home.store_file(), LogFiles::of_thread(&codex_home()?, &thread))?;
    let attempts = here.last_attempts()?.into_iter().filter(|label| tasks.contains(&label.task));
    here.still_to_undo(attempts)?.context("no turn that Codex reverted in this session has a change left to undo")
}

fn nothing_left(here: &Here) -> Result<()> {
    let latest = here.latest()?;
    let first = here.last_attempts()?.into_iter().rfind(|label| label.thread == latest.thread).unwrap_or(latest);
    console::out(format!("The latest session has nothing left to undo.\n{}", way_further_back(here, &first)?))
}

/// Stops a bare `undo` where the latest checkpoint is probably not what the user means.
fn refuse_if_ambiguous(home: &Home, here: &Here, latest: &Label, change: &Delta) -> Result<()> {
    let task = &latest.task;
    if let Some(off) = later_task_with_routing_off(home, here, latest).or_log("cannot read the later runs").flatten() {
        bail!(
            "nothing was written, because the latest task, {off}, ran with --off and has no checkpoint\n\
             For the task before it: route-codex undo {task}"
        );
    }
    ensure!(
        !change.seems_only_read,
        "nothing was written, because the latest task, {task}, seems only to have read, so these may be your own edits: {}\n\
         To undo them all the same: route-codex undo {task}\n{}",
        names(change.files()),
        way_further_back(here, latest)?
    );
    Ok(())
}

fn later_task_with_routing_off(home: &Home, here: &Here, latest: &Label) -> Result<Option<TaskId>> {
    let Some(store) = Store::open_existing(&home.store_file())? else { return Ok(None) };
    let project = Some(here.project.to_string_lossy().into_owned());
    let mut found = None;
    let _unreadable =
        store.each(&TaskFilter { since: Some(latest.closed_at), project, ..TaskFilter::default() }, |run| {
            let off = Report::from(run).tasks.into_iter().rfind(|task| task.mode == Mode::Off);
            found = found.take().or(off.map(|task| task.record.id));
        })?;
    Ok(found)
}

fn way_further_back(here: &Here, from: &Label) -> Result<String> {
    let earlier = here.latest_before(from.closed_at, Some(&from.task))?;
    Ok(earlier.map_or(String::new(), |earlier| format!("For the task before it: route-codex undo {}\n", earlier.task)))
}

pub fn redo(home: &Home, RedoArguments { id, yes }: RedoArguments) -> Result<()> {
    let here = Here::open(home)?;
    let id = id.map(|id| id.trim().to_lowercase());
    let undo = match &id {
        Some(id) => {
            // An undo's record outlasts its task's checkpoint, and then only the whole id finds it.
            let task = here.named(id).map_or(id.as_str().into(), |label| label.task);
            here.checkpoints
                .undo_of(&task)?
                .with_context(|| format!("{id:?} is not the id of a task that is undone"))?
        }
        None => {
            let latest = here.labels()?.into_iter().find(|label| !label.is_an_attempt());
            latest.context("no task in this project is undone, so there is nothing to redo")?
        }
    };
    let restoration = here.checkpoints.plan_redo(&undo)?;
    let RestorePlan { conflicts, blocked, .. } = &restoration.plan;
    ensure!(
        restoration.plan.is_clean(),
        "nothing was written, because these have changed since the undo in a way that does not merge: {}\n\
         Set those edits aside, and run this again.",
        names(conflicts.iter().chain(blocked))
    );

    let mut sheet = Sheet::default();
    sheet.heading(format!("Redo {}", Selection::name(&undo)));
    sheet.command("in", &undo.root.to_string_lossy());
    list_steps(&mut sheet, &restoration.plan);
    console::out(sheet)?;
    let count = restoration.plan.steps.edits.len();
    agree(&here, &restoration, yes)?;
    uninterrupted(|| restoration.redo())?;
    console::out(format!("Brought back {}.\n", counted(count, "file")))
}

/// Asks the user. A task may begin while they think, so that is looked for afterwards.
fn agree(here: &Here, restoration: &Restoration<'_>, yes: bool) -> Result<()> {
    let steps = &restoration.plan.steps;
    console::confirm(yes || steps.edits.is_empty(), "nothing was written")?;
    let files = steps.edits.iter().map(|step| steps.root.join(&step.path));
    let places: Vec<_> = [steps.root.clone()].into_iter().chain(steps.other_roots.clone()).chain(files).collect();
    refuse_during(here.task_at_work(&places)?)
}

/// Does the writing with Ctrl-C caught, so that it does not stop halfway.
fn uninterrupted(write: impl FnOnce() -> Result<()>) -> Result<()> {
    let _caught = Signals::catch()?;
    write()
}

fn refuse_during(task: Option<TaskId>) -> Result<()> {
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

fn list_limits(sheet: &mut Sheet, change: &Delta, Restoration { plan, spared, .. }: &Restoration<'_>) {
    let spared = spared.iter().map(|(path, why)| format!("{} ({why})", path.display()));
    let unknown = change.edits.iter().filter(|edit| !edit.can_be_restored()).map(FileEdit::with_its_omission);
    let blocked = plan.blocked.iter().map(|path| format!("{} (something else is in its place)", path.display()));
    let steps: HashSet<_> = plan.steps.edits.iter().map(|step| &step.path).collect();
    let is_a_step = |edit: &&FileEdit| steps.contains(&edit.path);
    let unproven = change.edits.iter().filter(|edit| !edit.is_proven).filter(is_a_step).map(|edit| &edit.path);
    let commits = change.commits.iter().map(|id| id.get(..10).unwrap_or(id));
    for (what, list) in [
        ("Left alone", joined(spared, ", ")),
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
}

async fn note_other_branch(sheet: &mut Sheet, change: &Delta) {
    let Some(then) = &change.head else { return };
    let Some(now) = refs::head_at(&change.root).await.or_log("cannot tell the branch") else { return };
    if now != *then {
        let [then, now] = [then, &now].map(|head| match head.strip_prefix("refs/heads/") {
            Some(branch) => format!("the branch {branch}"),
            None => format!("the commit {head:.10}"),
        });
        sheet.blank();
        sheet.paragraph(0, format!("The task ended on {then}, and you are now on {now}."));
    }
}

fn names<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    joined(paths.map(|path| path.display()), ", ")
}
