//! `report` shows the records of past runs, and exports or prunes them.
//!
//! [`arguments`] turns the command line into a [`ReportCommand`]. A function here reads the records for it, and has the
//! [`report`](mod@crate::report) room render them in every format. [`output`] prints or writes the format that the
//! flags ask for. [`mod@export`] sends the records to an OpenTelemetry collector instead.

mod arguments;
mod export;
mod output;

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

pub use self::arguments::{ReportArguments, ReportCommand, start_of};
pub use self::output::OutputFlags;
use self::output::{OutputFlagsWithCsv, Renderings};
use super::titles::Titler;
use crate::bench::replay::shadow::ShadowSummary;
use crate::checkpoint::checkpoints::Checkpoints;
use crate::codex::launch::program::codex_home;
use crate::entry::config::Config;
use crate::entry::shadow;
use crate::history::all_use::AllUse;
use crate::history::run::TaskMode;
use crate::ledger::records::{Run, SCHEMA};
use crate::ledger::store::queries::TaskFilter;
use crate::ledger::store::{self, Pruned, Store};
use crate::platform::console;
use crate::platform::home::Home;
use crate::platform::text::{counted, joined, printable};
use crate::platform::trace::OrLog;
use crate::report::render::listing::{Audience, RunList};
use crate::report::render::sheet::Sheet;
use crate::report::render::spend::{Grouping, SpendReport};
use crate::report::render::summary::Detail;
use crate::report::render::{self, csv};
use crate::report::rollups;
use crate::report::summary::Summary;
use crate::report::sums::SummaryBasis;

const NO_RUNS: &str = "No runs yet. Start one with `route-codex`, or `route-codex exec \"a task\"`. \
    `route-codex report spend` shows what Codex has cost you so far.";

/// Runs `report`.
pub fn report(home: &Home, arguments: ReportArguments) -> Result<()> {
    let file = home.store_file();
    match arguments.into_command() {
        ReportCommand::Last { project, formats } => {
            let filter = project.filter()?;
            let run = with_store(&file, |store| store.last(filter.project.as_deref()))?;
            show(run.context(nothing_found(&filter))?, &formats)
        }
        ReportCommand::Show { id, formats } => {
            let store = Store::open_existing(&file)?.context(NO_RUNS)?;
            show(run_named(&store, &id.trim().to_lowercase())?, &formats)
        }
        ReportCommand::List { limit, tasks, formats } => {
            list(&file, &TaskFilter { newest: Some(limit), ..tasks.filter()? }, &formats)
        }
        ReportCommand::Spend { by, tasks, formats } => spend(home, by, &tasks.filter()?, &formats),
        ReportCommand::Summary { verbose, tasks, formats } => summary(home, verbose, &tasks.filter()?, &formats),
        ReportCommand::Export { otlp, tasks } => export::export(&file, &tasks.filter()?, otlp.as_deref()),
        ReportCommand::Prune { older_than, yes } => prune(home, older_than, yes),
    }
}

/// The run that an id names, which may be a run's, a task's or a session's. A task's id is its run's, a dash and a
/// number, and gives the run with that task alone. A session's id has more dashes.
fn run_named(store: &Store, id: &str) -> Result<Run> {
    if id.matches('-').count() >= 2 {
        return latest_run_of_session(store, id);
    }
    let Some((prefix, number)) = id.split_once('-') else { return store.by_prefix(id) };
    let mut run = store.by_prefix(prefix)?;
    let wanted = format!("{}-{}", run.record.id, number.split('.').next().unwrap_or(number));
    run.tasks.retain(|_, task| task.id.as_str() == wanted);
    run.calls.retain(|_, call| run.tasks.contains_key(&call.task));
    anyhow::ensure!(!run.tasks.is_empty(), "there is no task {wanted}; `route-codex log` shows this project's");
    Ok(run)
}

/// The latest run that served one of Codex's sessions. Any earlier ones are named on stderr.
fn latest_run_of_session(store: &Store, id: &str) -> Result<Run> {
    let runs = store.runs_of_thread(&id.into())?;
    let (latest, earlier) = runs.split_first().with_context(|| {
        format!("no run served the session {id}; give its whole id, or see `route-codex report list`")
    })?;
    if !earlier.is_empty() {
        console::say(format!("this is the session's latest run; its earlier ones are {}", joined(earlier, ", ")));
    }
    store.by_prefix(latest.as_str())
}

/// Shows one run in full.
fn show(run: Run, formats: &OutputFlagsWithCsv) -> Result<()> {
    let report = Titler::open().with_requests(run.into());
    formats.show(Renderings {
        json: &report,
        page: &render::run::page(&report),
        text: render::run::text(&report),
        csv: csv::calls(&report)?,
        notices: Vec::new(),
    })
}

/// Runs `report list`.
fn list(file: &Path, filter: &TaskFilter, formats: &OutputFlagsWithCsv) -> Result<()> {
    let titler = Titler::open();
    let mut runs = Vec::new();
    let unreadable = with_store(file, |store| store.each(filter, |run| runs.push(titler.titled(run.into()).into())))?;
    let list = RunList { schema: SCHEMA, runs, unreadable_runs: unreadable };
    let page = render::listing::document(&list.runs, unreadable, Audience::Others);
    let is_empty = list.runs.is_empty() && unreadable.0 == 0;
    let text = if is_empty {
        Sheet::of(nothing_found(filter))
    } else {
        render::listing::document(&list.runs, unreadable, Audience::User).text()
    };
    formats.show(Renderings {
        json: &list,
        page: &page,
        text,
        csv: csv::runs(&list.runs)?,
        notices: Vec::from_iter(unreadable.notice()),
    })
}

/// Runs `report spend`.
fn spend(home: &Home, by: Grouping, filter: &TaskFilter, formats: &OutputFlagsWithCsv) -> Result<()> {
    let usage = AllUse::read(&home.store_file(), &codex_home()?, filter, &config_or_default(home).prices())?;
    let report = SpendReport::new(usage, by);
    let titler = Titler::open();
    formats.show(Renderings {
        json: &report,
        text: report.document(|session| titler.title(&session.into())).text(),
        page: &report.document(|_| None),
        csv: csv::spend(&report)?,
        notices: report.notices(),
    })
}

/// Runs `report summary`.
fn summary(home: &Home, verbose: bool, filter: &TaskFilter, formats: &OutputFlagsWithCsv) -> Result<()> {
    /// The JSON of the summary, with the estimate for any runs under `--shadow` as one more field.
    #[derive(Serialize)]
    struct WithShadow<'a> {
        #[serde(flatten)]
        summary: &'a Summary,
        shadow: Option<ShadowSummary>,
    }

    let (file, config) = (home.store_file(), config_or_default(home));
    let basis = SummaryBasis { zone: TimeZone::system(), prices: config.prices() };
    let (quota, (sums, unreadable)) =
        with_store(&file, |store| Ok((store.quota_of_last_account()?, rollups::sums(store, filter, &basis)?)))?;
    let summary = Summary::new(sums, quota, unreadable);
    let mut shadow = None;
    if summary.groups.iter().any(|group| group.conditions.mode == TaskMode::Shadow) {
        shadow = shadow::answer(&config, |tasks| {
            with_store(&file, |store| store.each_in_shadow(filter, |run| tasks.add(run.into())))
                .or_log("cannot read the runs in shadow");
        });
    }
    let sentence = shadow.as_ref().map(ShadowSummary::sentence);
    let document = |detail| render::summary::document(&summary, sentence.as_deref(), detail);
    let (page, screen) = (document(Detail::Whole), document(if verbose { Detail::Whole } else { Detail::Brief }));
    let is_empty = summary.totals.spend.tasks == 0 && unreadable.0 == 0;
    formats.show(Renderings {
        json: &WithShadow { summary: &summary, shadow },
        text: if is_empty { Sheet::of(nothing_found(filter)) } else { screen.text() },
        page: &page,
        csv: csv::groups(&summary)?,
        notices: Vec::from_iter(unreadable.notice()),
    })
}

/// Runs `report prune`, which deletes old runs and their checkpoints.
fn prune(home: &Home, before: Timestamp, yes: bool) -> Result<()> {
    let Pruned { deleted, still_going } = with_store(&home.store_file(), |store| store.prune(before))?;
    let checkpoints = Checkpoints::open_existing(&home.checkpoints())?;
    if let Some(checkpoints) = &checkpoints {
        checkpoints.remove_runs(&deleted)?;
    }
    console::out(format!("Deleted {}.\n", counted(deleted.len(), "run")))?;
    if still_going > 0 {
        console::out(format!("Kept {} still going.\n", counted(still_going, "run")))?;
    }
    checkpoints.map_or(Ok(()), |checkpoints| prune_undos(&checkpoints, before, yes))
}

/// Deletes the records of old undos, if the user agrees. Such a record may hold the only copy of a file, so it stays if
/// there is nobody to ask.
fn prune_undos(checkpoints: &Checkpoints, before: Timestamp, yes: bool) -> Result<()> {
    let mut undos = checkpoints.labels()?;
    undos.retain(|label| !label.is_an_attempt() && label.closed_at < before);
    if undos.is_empty() {
        return Ok(());
    }
    console::out(
        "What these undos overwrote is still kept, and may be the only copy. Deleting it ends `redo` for them:\n",
    )?;
    for undo in &undos {
        console::out(printable(&format!("  {} in {}", undo.task, undo.root.display())) + "\n")?;
    }
    let records = counted(undos.len(), "undo record");
    if !yes && !console::agrees()? {
        return console::out(format!("Kept {records}; add --yes to delete what they hold.\n"));
    }
    checkpoints.remove(undos.iter().map(|undo| &undo.id))?;
    console::out(format!("Deleted {records}.\n"))
}

/// Does some work on the store, and explains any error in the user's terms. If nothing was ever recorded, the result is
/// the default.
fn with_store<T: Default>(file: &Path, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
    match Store::open_existing(file)? {
        Some(mut store) => work(&mut store).map_err(|error| store::explained(error, file)),
        None => Ok(T::default()),
    }
}

/// The message for a report with no runs in it.
fn nothing_found(filter: &TaskFilter) -> &'static str {
    let is_filtered = filter.since.is_some() || filter.until.is_some() || filter.project.is_some();
    if is_filtered { "No runs match. `route-codex report list` shows the newest." } else { NO_RUNS }
}

/// The user's config, or the defaults with a warning, since a mistake in the config must not keep anyone from their
/// records.
fn config_or_default(home: &Home) -> Config {
    Config::load(home).unwrap_or_else(|error| {
        console::say(format!("the estimates use the built-in prices: {error:#}"));
        Config::default()
    })
}
