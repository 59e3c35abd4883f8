//! Parses the command line of `report`, and the dates and ages that its flags take.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

use super::output::OutputFlagsWithCsv;
use crate::ledger::store::queries::TaskFilter;
use crate::platform::files::RealPath;
use crate::report::render::spend::Grouping;

#[derive(Debug, Args)]
#[command(
    args_conflicts_with_subcommands = true,
    override_usage = "route-codex report [COMMAND | ID] [OPTIONS]",
    after_help = "Most take --json, --csv, --markdown or --html FILE; each has its own --help."
)]
/// The arguments of `report` as clap first parses them. [`Self::into_command`] makes a command of them.
pub struct ReportArguments {
    #[command(subcommand)]
    command: Option<ReportCommand>,
    /// All the words, if the first is not exactly a command.
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

/// The subcommands of `report`.
#[derive(Debug, Parser)]
pub enum ReportCommand {
    /// Show the latest run in full, as `report` alone does
    Last {
        #[command(flatten)]
        project: ProjectFlag,
        #[command(flatten)]
        formats: OutputFlagsWithCsv,
    },
    /// Show one run in full, as `report ID` does
    Show {
        /// The id of a run or a task, or the start of it; or of a session of Codex's
        id: String,
        #[command(flatten)]
        formats: OutputFlagsWithCsv,
    },
    /// List the newest runs
    List {
        /// How many runs
        #[arg(long, value_name = "COUNT", default_value_t = 50)]
        limit: u32,
        #[command(flatten)]
        tasks: FilterFlags,
        #[command(flatten)]
        formats: OutputFlagsWithCsv,
    },
    /// Add up all your Codex use, routed or not, at list prices
    Spend {
        /// What each row stands for
        #[arg(long, ignore_case = true, default_value = "day")]
        by: Grouping,
        #[command(flatten)]
        tasks: FilterFlags,
        #[command(flatten)]
        formats: OutputFlagsWithCsv,
    },
    /// Add up the runs through route-codex, and how their tasks went
    Summary {
        /// Also show the rates, the switches and Jev's part
        #[arg(long)]
        verbose: bool,
        #[command(flatten)]
        tasks: FilterFlags,
        #[command(flatten)]
        formats: OutputFlagsWithCsv,
    },
    /// Send tasks and calls to an OpenTelemetry collector
    Export {
        /// Such as http://localhost:4318 [default: OTEL_EXPORTER_OTLP_ENDPOINT]
        #[arg(long, value_name = "URL")]
        otlp: Option<String>,
        #[command(flatten)]
        tasks: FilterFlags,
    },
    /// Delete old runs
    Prune {
        /// Those with no task or call since a date, or an age such as 90d
        #[arg(long, value_name = "WHEN", value_parser = cutoff)]
        older_than: Timestamp,
        /// Also delete what undos of that age overwrote, without asking
        #[arg(long, short)]
        yes: bool,
    },
}

/// The flags that limit a report to a span of time or to a project.
#[derive(Debug, Args)]
pub struct FilterFlags {
    /// From a date, a time, or an age such as 7d
    #[arg(long, value_name = "WHEN", value_parser = start_of)]
    since: Option<Timestamp>,
    /// Up to the end of a date, a time, or an age
    #[arg(long, value_name = "WHEN", value_parser = end_of)]
    until: Option<Timestamp>,
    #[command(flatten)]
    project: ProjectFlag,
}

/// The flag that limits a report to a project.
#[derive(Debug, Args)]
pub struct ProjectFlag {
    /// Only the tasks in this folder or below it
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
}

impl ReportArguments {
    /// The command that the user means. It may be in any case, follow its flags, or be left out for `last`, and any
    /// other word is an id for `show`. Exits, as clap does, on a bad command line and after printing help.
    pub(super) fn into_command(mut self) -> ReportCommand {
        if let Some(command) = self.command {
            return command;
        }
        let commands = ReportCommand::command();
        let takes_value = |word: &OsString| {
            let flags = commands.get_subcommands().flat_map(clap::Command::get_arguments);
            let with_value = flags.filter(|flag| flag.get_action().takes_values());
            with_value.filter_map(clap::Arg::get_long).any(|long| *word == *format!("--{long}"))
        };
        let is_flag = |place: usize| self.words[place].as_encoded_bytes().starts_with(b"-");
        let is_value = |place: usize| place > 0 && takes_value(&self.words[place - 1]);
        let word = match (0..self.words.len()).find(|&place| !is_flag(place) && !is_value(place)) {
            Some(place) => self.words.remove(place).to_string_lossy().trim().to_lowercase(),
            None => "last".into(),
        };
        let mut line: Vec<OsString> = vec!["route-codex report".into()];
        if commands.find_subcommand(&word).is_none() {
            line.push("show".into());
        }
        line.push(word.into());
        ReportCommand::parse_from(line.into_iter().chain(self.words))
    }
}

impl FilterFlags {
    pub(super) fn filter(&self) -> Result<TaskFilter> {
        Ok(TaskFilter { since: self.since, until: self.until, ..self.project.filter()? })
    }
}

impl ProjectFlag {
    pub(super) fn filter(&self) -> Result<TaskFilter> {
        let Some(folder) = &self.project else { return Ok(TaskFilter::default()) };
        // A folder that is gone still has its records.
        let folder = folder.real_path().or_else(|_| std::path::absolute(folder))?;
        Ok(TaskFilter { project: Some(folder.to_string_lossy().into_owned()), ..TaskFilter::default() })
    }
}

/// Parses a date, a month, a time or an age. A date or a month stands for its first moment.
pub fn start_of(text: &str) -> Result<Timestamp, &'static str> {
    moment(text, |days| days.start)
}

/// Parses the same as [`start_of`], for a deletion. It refuses an age such as `3m`, which would be minutes, because
/// someone who meant months would lose nearly everything.
fn cutoff(text: &str) -> Result<Timestamp, &'static str> {
    let mut units = text.split(|letter: char| !letter.is_alphabetic());
    if units.any(|unit| unit.eq_ignore_ascii_case("m")) {
        return Err("write an age such as 3mo for months, or 3min for minutes");
    }
    start_of(text)
}

/// Parses the same as [`start_of`], but a date or a month stands for the moment at which it is over.
fn end_of(text: &str) -> Result<Timestamp, &'static str> {
    moment(text, |days| days.end)
}

/// Parses a moment. If the text names whole days, `edge` picks the date whose start is meant. Dates and times without
/// an offset are local.
fn moment(text: &str, edge: fn(Range<Date>) -> Date) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    let zone = TimeZone::system();
    let ago = || ZonedDateTime::now().checked_sub(text.to_lowercase().parse::<Span>().ok()?.abs()).ok();
    let local = || match text.contains(':') {
        true => text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(zone).ok(),
        false => edge(days_of(text)?).to_zoned_datetime(zone).ok(),
    };
    if let Ok(exact) = text.parse() {
        return Ok(exact);
    }
    local().or_else(ago).map(|moment| moment.timestamp()).ok_or("write today, yesterday, a date such as 2026-12-01, a month such as 2026-12, a time such as 2026-12-01T09:00, or an age such as 7d")
}

/// The days that a text names: one day, or a whole month.
fn days_of(text: &str) -> Option<Range<Date>> {
    let today = ZonedDateTime::now().date();
    match text.to_lowercase().as_str() {
        "today" => return Some(today..today.tomorrow().ok()?),
        "yesterday" => return Some(today.yesterday().ok()?..today),
        _ => {}
    }
    if let Ok(first) = format!("{text}-01").parse::<Date>() {
        return Some(first..first.last_of_month().tomorrow().ok()?);
    }
    let day: Date = text.parse().ok()?;
    Some(day..day.tomorrow().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_stands_for_all_its_days() {
        assert_eq!(start_of(" 2026-12").unwrap(), start_of("2026-12-01").unwrap());
        assert_eq!(end_of("2026-12").unwrap(), start_of("2027-01-01").unwrap());
        assert_eq!(end_of("2026-12-30").unwrap(), start_of("2026-12-31").unwrap());
        assert!(start_of("2026-13").is_err());
    }

    #[test]
    fn a_deletion_takes_no_age_in_which_minutes_could_be_months() {
        for age in ["3m", "3 M", "3m ago", "1y6m", "6m2s"] {
            assert!(cutoff(age).is_err(), "{age}");
        }
        for age in ["3mo", "3min", "1y6mo", "3 months ago"] {
            assert!(cutoff(age).is_ok(), "{age}");
        }
    }
}
