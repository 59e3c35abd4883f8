//! `report`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use serde::Serialize;

use super::titles::Titler;
use crate::entry::config::Config;
use crate::ledger::records::SCHEMA;
use crate::ledger::store::queries::{Filter, UnreadableRuns};
use crate::ledger::store::{self, Pruned, Store};
use crate::platform::files::RealPath;
use crate::platform::home::Home;
use crate::platform::text::counted;
use crate::platform::{console, files};
use crate::report::render::document::Document;
use crate::report::render::sheet::Sheet;
use crate::report::render::{csv, listing, run, summary};
use crate::report::run::Report;
use crate::report::spending::Basis;
use crate::report::summary::Summary;
use crate::terms::prices::Prices;

const NO_RUNS: &str = "No runs yet. Start one with `route-codex`, or `route-codex exec \"a task\"`.";

#[derive(Debug, Args)]
pub struct ReportArguments {
    /// last, a run's ID or the start of it, list, summary, export or prune
    #[arg(default_value = "last")]
    pub what: String,
    #[command(flatten)]
    output: Output,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// For list, summary and export: from a date, a time, or an age such as 7d
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    since: Option<Timestamp>,
    /// For list, summary and export: up to the end of a date, a time, or an age
    #[arg(long, value_name = "WHEN", value_parser = end_of)]
    until: Option<Timestamp>,
    /// For last, list, summary and export: tasks in this folder or below it
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// For list: how many runs
    #[arg(long, value_name = "COUNT", default_value_t = 50)]
    limit: u32,
    /// For prune: delete the runs from before an age such as 90d, or a date
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    older_than: Option<Timestamp>,
    /// For export: an OpenTelemetry collector, such as http://localhost:4318
    #[arg(long, value_name = "URL")]
    otlp: Option<String>,
}

#[derive(Debug, Args)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Output {
    pub fn show(&self, data: &impl Serialize, document: &Document) -> Result<()> {
        self.show_with(data, document, Some(document.text()))
    }

    fn show_with(&self, data: &impl Serialize, page: &Document, text: Option<Sheet>) -> Result<()> {
        if let Some(file) = &self.html {
            files::write_output(file, page.html()?)?;
            console::say(format!("wrote {}", file.display()));
        }
        match text {
            _ if self.json => console::json(data),
            Some(text) if self.html.is_none() => console::out(text),
            _ => Ok(()),
        }
    }
}

pub fn report(home: &Home, arguments: ReportArguments) -> Result<()> {
    let ReportArguments { what, output, csv: as_csv, since, until, project, limit, older_than, otlp } = arguments;
    let what = what.trim().to_lowercase();
    let file = home.store_file();
    let is_filtered = since.is_some() || until.is_some() || project.is_some();
    let is_last_of_project = what == "last" && since.is_none() && until.is_none();
    if is_filtered && !is_last_of_project && !matches!(what.as_str(), "list" | "summary" | "export") {
        bail!(
            "--since, --until and --project go with `report list`, `summary` and `export`; --project also with `last`"
        );
    } else if older_than.is_some() != (what == "prune") {
        bail!("to delete old records, give their age: route-codex report prune --older-than 90d");
    } else if otlp.is_some() && what != "export" {
        bail!("--otlp goes with `report export`");
    } else if what == "export" && (as_csv || output.json || output.html.is_some()) {
        bail!("`report export` sends to a collector; for --json, --csv or --html, use `report list` or `summary`");
    }
    let project = project.map(|folder| folder.real_path().or_else(|_| std::path::absolute(folder))).transpose()?;
    let filter =
        Filter { since, until, project: project.map(|folder| folder.to_string_lossy().into_owned()), newest: None };
    if what == "export" {
        return super::export::export(&file, &filter, otlp.as_deref());
    }
    let mut store = Store::open_existing(&file)?;
    let unreadable = |error| store::explained(error, &file);
    // A table has no place for it.
    let tell_of =
        |passed_over: UnreadableRuns| passed_over.notice().filter(|_| as_csv).into_iter().for_each(console::say);
    let titler = || Titler::new(output.html.is_some());
    let nothing = if is_filtered { "No runs match. `route-codex report list` shows the newest." } else { NO_RUNS };
    let text = |document: &Document, is_empty: bool| match is_empty {
        _ if as_csv => None,
        true => Some(Sheet::of(nothing)),
        false => Some(document.text()),
    };
    let table = match (what.as_str(), older_than) {
        (_, Some(before)) => {
            let pruned = store.as_mut().map(|store| store.prune(before)).transpose().map_err(unreadable)?;
            let Pruned { deleted, still_going } = pruned.unwrap_or_default();
            console::out(format!("Deleted {}.\n", counted(deleted, "run")))?;
            if still_going > 0 {
                console::out(format!("Kept {} still going.\n", counted(still_going, "run")))?;
            }
            return Ok(());
        }
        ("list", _) => {
            #[derive(Serialize)]
            struct Listing<'a> {
                schema: u32,
                runs: &'a [listing::Entry],
                unreadable_runs: UnreadableRuns,
            }

            let mut runs = Vec::new();
            let (filter, titler) = (Filter { newest: Some(limit), ..filter }, titler());
            let listed = store.map(|store| store.each(&filter, |run| runs.push(titler.titled(run.into()).into())));
            let unreadable_runs = listed.transpose().map_err(unreadable)?.unwrap_or_default();
            tell_of(unreadable_runs);
            let document = listing::document(&runs, unreadable_runs);
            let listing = Listing { schema: SCHEMA, runs: &runs, unreadable_runs };
            output.show_with(&listing, &document, text(&document, runs.len() + unreadable_runs.0 == 0))?;
            csv::runs(&runs)
        }
        ("summary", _) => {
            let basis = Basis { zone: TimeZone::system(), prices: prices(home) };
            let quota =
                store.as_ref().map(Store::quota_of_last_account).transpose().map_err(unreadable)?.unwrap_or_default();
            let sums = store.map(|store| crate::report::rollups::sums(&store, &filter, &basis));
            let (sums, unreadable_runs) = sums.transpose().map_err(unreadable)?.unwrap_or_default();
            tell_of(unreadable_runs);
            let summary = Summary::new(sums, quota, unreadable_runs);
            let document = summary::document(&summary);
            output.show_with(&summary, &document, text(&document, summary.groups.len() + unreadable_runs.0 == 0))?;
            csv::groups(&summary)
        }
        (id, _) => {
            let found = match &store {
                Some(store) if id == "last" => store.last(filter.project.as_deref()).map_err(unreadable)?,
                // A task's id is its run's, a dash and a number.
                Some(store) => Some(store.by_prefix(id.split('-').next().unwrap_or(id))?),
                None => None,
            };
            let Some(report) = found.map(|run| titler().titled(Report::from(run))) else { bail!(nothing) };
            output.show_with(&report, &run::page(&report), (!as_csv).then(|| run::text(&report)))?;
            csv::calls(&report)
        }
    };
    if as_csv { console::out(table?) } else { Ok(()) }
}

/// A mistake in the config does not keep anyone from their records.
fn prices(home: &Home) -> Prices {
    Config::load(home).map(|config| config.prices()).unwrap_or_else(|error| {
        console::say(format!("the estimates use the built-in prices: {error:#}"));
        Prices::default()
    })
}

pub fn start_of(text: &str) -> Result<Timestamp, &'static str> {
    moment(text, Some)
}

fn end_of(text: &str) -> Result<Timestamp, &'static str> {
    moment(text, |date| date.tomorrow().ok())
}

/// Dates and times without an offset are local.
fn moment(text: &str, day: fn(Date) -> Option<Date>) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    let zone = TimeZone::system();
    let ago = || ZonedDateTime::now().checked_sub(text.to_lowercase().parse::<Span>().ok()?.abs()).ok();
    let local = || match text.contains(':') {
        true => text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(zone).ok(),
        false => day(text.parse().ok()?)?.to_zoned_datetime(zone).ok(),
    };
    let moment = text.parse().ok().or_else(|| Some(local().or_else(ago)?.timestamp()));
    moment.ok_or("write a date such as 2026-12-01, a time such as 2026-12-01T09:00, or an age such as 7d")
}
