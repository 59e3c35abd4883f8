//! One run in full: each task, and each call with what was chosen and why.

use jiff::Timestamp;

use super::conclusion::{evidence, headline, notes, routing, verdicts};
use super::document::{Document, Figure};
use super::sheet::Sheet;
use super::stretches;
use super::timeline::Timeline;
use crate::history::run::{Report, TaskReport};
use crate::ledger::lines::quota;
use crate::ledger::lines::words::{self, known};
use crate::platform::text::{counted, joined};
use crate::row;
use crate::terms::LastLines;

pub fn text(report: &Report) -> Sheet {
    let whole = report.overview();
    let mut sheet = headline(&whole);
    routing(&mut sheet, &whole);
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
        sheet.table_with_notes(2, 1..2, &[vec![stretches::header()], stretches::rows(task)].concat());
        for (number, attempt) in (1..).zip(&task.record.verifications) {
            sheet.blank();
            sheet.paragraph(2, format!("Verification {number}: {}", words::attempt(attempt)));
            evidence(&mut sheet, attempt, &LastLines::default());
        }
    }
    sheet
}

/// The page is made to be passed on, so it has no title: Codex names a thread after its first prompt.
pub fn page(report: &Report) -> Document {
    let mut page = Document::new(format!("run {}", report.run.id), circumstances(report));
    let whole = report.overview();
    let totals = &whole.totals;
    let last = whole.last_task.as_ref();
    let fallbacks: usize = totals.fallbacks().map(|(_, count)| count).sum();
    let sum = totals.sum();
    let tokens = (!sum.lacks_tokens).then_some((sum.cached_tokens, sum.input_tokens));
    page.figures([
        Figure::new(
            if report.tasks.len() > 1 { "Last verdict" } else { "Verdict" },
            known(last.map(|task| if task.is_question() { words::outcome(task) } else { task.verdict.to_string() })),
            verdicts(&whole),
        ),
        Figure::new("Cost", report.cost, format!("of which Jev {}, the judge {}", sum.jev, sum.verification)),
        Figure::new(
            "Calls",
            totals.calls(),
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
        page.heading(heading(task));
        if let Some(folder) = &task.record.project {
            page.paragraph(format!("In {folder}"));
        }
        if !task.record.files.is_empty() {
            page.paragraph(format!("Changed: {}", joined(&task.record.files, ", ")));
        }
        page.wide_table(2, 1..2, stretches::header(), stretches::rows(task));
        for (number, attempt) in (1..).zip(&task.record.verifications) {
            page.paragraph(format!("Verification {number}: {}", words::attempt(attempt)));
            let checks = attempt.checks.iter().map(|check| row!["check", check.command, check.evidence()]);
            let conditions = attempt.conditions.iter().map(|found| row![found.status, found.condition, found.evidence]);
            let tests = words::named_tests(attempt)
                .into_iter()
                .map(|(label, names)| row![label.to_lowercase(), joined(names, ", "), ""]);
            let trouble = attempt.trouble.iter().map(|trouble| row!["trouble", trouble, ""]);
            page.wide_table(
                3,
                2..3,
                row!["", "What was examined", "Evidence"],
                tests.chain(checks).chain(conditions).chain(trouble),
            );
        }
    }
    notes(&whole).into_iter().for_each(|note| page.paragraph(format!("Note: {note}")));
    page.paragraph(format!(
        "Costs are {}. They are observations, and no evidence of a saving.",
        words::price_basis(&report.run)
    ));
    page
}

fn heading(task: &TaskReport) -> String {
    format!("Task {} · {} · {}", task.record.id, words::verdict(&task.record), task.cost)
}

fn circumstances(report: &Report) -> String {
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
