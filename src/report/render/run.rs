//! Lays out one run in full: each task with its verifications, and each call with what was chosen and why.

use jiff::Timestamp;

use super::call_table;
use super::conclusion::{add_evidence, add_routing, headline, notes, verdict_line};
use super::document::{Document, Figure};
use super::sheet::Sheet;
use super::timeline::Timeline;
use crate::history::run::{RunReport, TaskReport};
use crate::ledger::lines::quota;
use crate::ledger::lines::words::{self, known};
use crate::platform::text::{counted, joined};
use crate::row;
use crate::terms::LastLines;

/// The run as text for the user's own terminal.
pub fn text(report: &RunReport) -> Sheet {
    let overview = report.overview();
    let mut sheet = headline(&overview);
    add_routing(&mut sheet, &overview);
    sheet.field("Run", circumstances(report));
    for task in &report.tasks {
        sheet.heading(heading(task));
        if let Some(title) = &task.title {
            sheet.field("Request", title);
        }
        if let Some(folder) = &task.record.project {
            sheet.field("Folder", folder);
        }
        if let Some((why, files)) = task.record.takeover.zip(task.record.takeover_files) {
            sheet.field("Last try", format!("{}; {}", why.explanation(), files.explanation()));
        }
        if !task.record.files.is_empty() {
            sheet.field("Changed", joined(&task.record.files, ", "));
        }
        if report.tasks.len() > 1 {
            sheet.fields("Quota", &quota::windows(&task.quota, "task", Timestamp::now()));
        }
        sheet.blank();
        sheet.table_with_notes(2, 1..2, &[vec![call_table::header()], call_table::rows(task)].concat());
        for (number, attempt) in (1..).zip(&task.record.verifications) {
            sheet.blank();
            sheet.paragraph(2, format!("Verification {number}: {}", words::attempt(attempt)));
            add_evidence(&mut sheet, attempt, &LastLines::default());
        }
    }
    sheet
}

/// The run as a document that is made to be passed on. It leaves out the tasks' titles, since Codex names a thread
/// after its first prompt.
pub fn page(report: &RunReport) -> Document {
    let mut page = Document::new(format!("run {}", report.run.id), circumstances(report));
    let overview = report.overview();
    let totals = &overview.totals;
    let last = overview.last_task.as_ref();
    let fallbacks: usize = totals.fallbacks().map(|(_, count)| count).sum();
    let sum = totals.sum();
    let tokens = (!sum.lacks_tokens).then_some((sum.cached_tokens, sum.input_tokens));
    page.figures([
        Figure::new(
            if report.tasks.len() > 1 { "Last verdict" } else { "Verdict" },
            known(
                last.map(|task| if task.changed_nothing() { words::outcome(task) } else { task.verdict.to_string() }),
            ),
            verdict_line(&overview),
        ),
        Figure::new("Cost", report.cost, format!("of which Jev {}, the judge {}", sum.jev, sum.verification)),
        Figure::new(
            "Calls",
            totals.listed_calls(),
            format!("{}, {}", counted(totals.switches, "switch"), counted(fallbacks, "fallback")),
        ),
        Figure::new(
            "Cache hits",
            words::percent(tokens.and_then(|(cached, input)| words::ratio(cached, input))),
            format!("of {} input tokens", known(tokens.map(|(_, input)| input))),
        ),
    ]);
    let quota = quota::of_run(&report.quota, report.run.sign_in, Timestamp::now());
    if !quota.is_empty() {
        page.lead(format!("Quota: {}", joined(quota, "; ")));
    }
    page.timeline(Timeline::of(report));
    for task in &report.tasks {
        add_task(&mut page, task);
    }
    for note in notes(&overview) {
        page.paragraph(format!("Note: {note}"));
    }
    page.paragraph(format!(
        "Costs are {}. They are observations, and no evidence of a saving.",
        words::price_basis(&report.run)
    ));
    page
}

fn add_task(page: &mut Document, task: &TaskReport) {
    page.heading(heading(task));
    if let Some(folder) = &task.record.project {
        page.paragraph(format!("In {folder}"));
    }
    if !task.record.files.is_empty() {
        page.paragraph(format!("Changed: {}", joined(&task.record.files, ", ")));
    }
    page.wide_table(2, 1..2, call_table::header(), call_table::rows(task));
    for (number, attempt) in (1..).zip(&task.record.verifications) {
        page.paragraph(format!("Verification {number}: {}", words::attempt(attempt)));
        let tests = words::named_tests(attempt).into_iter();
        let mut rows: Vec<_> =
            tests.map(|(label, names)| row![label.to_lowercase(), joined(names, ", "), ""]).collect();
        rows.extend(attempt.checks.iter().map(|check| row!["check", check.command, check.evidence()]));
        rows.extend(attempt.conditions.iter().map(|judged| row![judged.status, judged.condition, judged.evidence]));
        if let Some(trouble) = &attempt.trouble {
            rows.push(row!["trouble", trouble, ""]);
        }
        page.wide_table(3, 2..3, row!["", "What was examined", "Evidence"], rows);
    }
}

fn heading(task: &TaskReport) -> String {
    format!("Task {} · {} · {}", task.record.id, words::verdict(&task.record), task.cost)
}

/// When and where the run took place, on which Codex and sign-in, and how it ended.
fn circumstances(report: &RunReport) -> String {
    let run = &report.run;
    let ending = run.exit_code.map_or("still running, or killed".into(), |code| format!("exit code {code}"));
    format!(
        "{} in {} · Codex {} · {} · {ending}",
        words::local_time(run.started_at),
        run.project,
        run.codex_version,
        run.sign_in
    )
}
