//! One run in full: each task, and each call with what was chosen and why.

use jiff::Timestamp;

use super::conclusion::{evidence, footer, notes, overview, verdicts};
use super::document::{Document, Figure};
use super::sheet::{Sheet, table_lines};
use super::timeline::{Timeline, shown_calls};
use crate::ledger::lines::quota;
use crate::ledger::lines::words::{self, known};
use crate::ledger::records::{CallRecord, JevRecord};

use crate::platform::text::{counted, joined};
use crate::report::run::{CallReport, Report};
use crate::row;
use crate::terms::{CallStatus, LastLines, Source};

pub fn text(report: &Report) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.heading(format!("Router Compass · run {}", report.run.id));
    sheet.field("Run", circumstances(report));
    let whole = report.overview();
    overview(&mut sheet, &whole);
    sheet.field("Verdict", known(verdicts(&whole).or(whole.last_task.as_ref().map(words::verdict))));
    footer(&mut sheet, &whole);
    for (number, task) in (1..).zip(&report.tasks) {
        sheet.heading(format!("Task {number} · {} · {}", words::verdict(&task.record), task.cost));
        if let Some(title) = &task.title {
            sheet.field("Thread", title);
        }
        if let Some(folder) = &task.record.project {
            sheet.field("Folder", folder);
        }
        if let Some(files) = task.record.takeover_files {
            sheet.field("Takeover", files.explanation());
        }
        if !task.record.files.is_empty() {
            sheet.field("Changed", joined(&task.record.files, ", "));
        }
        if report.tasks.len() > 1 {
            sheet.fields("Quota", &quota::windows(&task.quota, "task", Timestamp::now()));
        }
        let calls = shown_calls(task);
        let rows = calls
            .iter()
            .map(|call| [row![call.record.step, known(call.record.pair())], figures(&call.record)].concat());
        let rows: Vec<_> =
            [row!["step", "pair", "input", "cached", "output", "time", "cost"]].into_iter().chain(rows).collect();
        for (index, line) in table_lines(2, &rows).iter().enumerate() {
            sheet.push_line(line);
            if let Some(call) = index.checked_sub(1).and_then(|index| calls.get(index)) {
                sheet.paragraph(6, format!("{}: {}", call.record.source, explanation(call)));
            }
        }
        for (number, attempt) in (1..).zip(&task.record.verifications) {
            sheet.blank();
            sheet.paragraph(2, format!("Verification {number}: {}", words::attempt(attempt)));
            evidence(&mut sheet, attempt, &LastLines::default());
        }
    }
    sheet
}

pub fn page(report: &Report) -> Document {
    let mut page = Document::new(format!("run {}", report.run.id), circumstances(report));
    let quota = quota::of_run(&report.quota, report.run.sign_in, Timestamp::now());
    if !quota.is_empty() {
        page.lead(format!("Quota: {}", joined(quota, "; ")));
    }
    let whole = report.overview();
    let totals = &whole.totals;
    let last = whole.last_task.as_ref();
    let fallbacks: usize = totals.fallbacks().map(|(_, count)| count).sum();
    let sum = totals.sum();
    let tokens = (!sum.lacks_tokens).then_some((sum.cached_tokens, sum.input_tokens));
    page.figures([
        Figure::new(
            if report.tasks.len() > 1 { "Last verdict" } else { "Verdict" },
            known(last.map(|task| task.verdict)),
            known(last.map(words::verdict)),
        ),
        Figure::new("Cost", report.cost, format!("Jev {}, verification {}", sum.jev, sum.verification)),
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
    page.timeline(Timeline::of(report));
    for (number, task) in (1..).zip(&report.tasks) {
        page.heading(format!("Task {number} · {} · {}", words::verdict(&task.record), task.cost));
        if let Some(title) = &task.title {
            page.paragraph(format!("Thread: {title}"));
        }
        if let Some(folder) = &task.record.project {
            page.paragraph(format!("In {folder}"));
        }
        if !task.record.files.is_empty() {
            page.paragraph(format!("Changed: {}", joined(&task.record.files, ", ")));
        }
        let row = |call: &CallReport| {
            [
                row![call.record.step, known(call.record.pair()), call.record.source, explanation(call)],
                figures(&call.record),
            ]
            .concat()
        };
        page.table(
            4,
            row!["Step", "Pair", "Source", "Why", "Input", "Cached", "Output", "Time", "Cost"],
            shown_calls(task).into_iter().map(row),
        );
        for (number, attempt) in (1..).zip(&task.record.verifications) {
            page.paragraph(format!("Verification {number}: {}", words::attempt(attempt)));
            let checks = attempt.checks.iter().map(|check| row!["check", check.command, check.evidence()]);
            let conditions = attempt.conditions.iter().map(|found| row![found.status, found.condition, found.evidence]);
            let trouble = attempt.trouble.iter().map(|trouble| row!["trouble", trouble, ""]);
            page.table(3, row!["", "What was examined", "Evidence"], checks.chain(conditions).chain(trouble));
        }
    }
    notes(&whole).into_iter().for_each(|note| page.paragraph(format!("Note: {note}")));
    page.paragraph(format!(
        "Costs are {}. They are observations, and no evidence of a saving.",
        words::price_basis(&report.run)
    ));
    page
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

fn figures(call: &CallRecord) -> Vec<String> {
    let usage = &call.usage;
    row![
        known(usage.input_tokens),
        words::percent(words::cache_hit(call)),
        known(usage.output_tokens),
        words::duration(call.duration_ms),
        known(call.cost_usd)
    ]
}

fn explanation(CallReport { record: call, jev, .. }: &CallReport) -> String {
    let mut parts = Vec::new();
    parts.extend(call.reason.map(|reason| format!("{reason} ({})", reason.explanation())));
    parts.extend(jev.iter().flat_map(|jev| advice(jev, call)));
    if parts.is_empty() {
        let why = match call.source {
            Source::Mandate => "you chose the model",
            Source::Takeover => "Root makes the last attempt",
            _ => "a retry, which keeps its decision",
        };
        parts.push(why.into());
    }
    if call.status != CallStatus::Completed {
        parts.push(match call.http_status {
            Some(http_status) => format!("{} with HTTP {http_status}", call.status),
            None => call.status.to_string(),
        });
    }
    parts.extend(call.rerouted_to().map(|model| format!("the upstream served {model}")));
    parts.extend(
        call.dropped_reasoning
            .iter()
            .flatten()
            .map(|(why, count)| format!("{} dropped ({why})", counted(*count as usize, "reasoning item"))),
    );
    parts.join("; ")
}

fn advice(jev: &JevRecord, call: &CallRecord) -> Vec<String> {
    let mut parts = Vec::new();
    if let Some(choice) =
        jev.choice.as_ref().filter(|choice| jev.probabilities.is_none() || call.pair().as_ref() != Some(choice))
    {
        parts.push(format!("Jev chose {choice}"));
    }
    if jev.choice.is_some() {
        let mut shares: Vec<_> = jev.probabilities.iter().flatten().collect();
        shares.sort_by(|(_, first), (_, second)| second.total_cmp(first));
        let name = |pair: &crate::terms::Pair| {
            pair.family().map_or(pair.to_string(), |family| format!("{family}/{}", pair.effort))
        };
        if !shares.is_empty() {
            parts.push(joined(shares.iter().map(|(pair, share)| format!("{} {share:.2}", name(pair))), ", "));
        }
        parts.push(format!("confidence {}", known(jev.model_confidence.map(|confidence| format!("{confidence:.2}")))));
    }
    parts.extend(jev.http_status.map(|status| format!("Jev answered HTTP {status}")));
    parts.extend(jev.latency_ms.map(|latency| {
        format!("{} {}", if jev.asked_ahead { "asked ahead," } else { "asked in" }, words::duration(latency))
    }));
    parts.extend(jev.assessment.iter().map(|rated| {
        let partial = if rated.partial { ", seen in part" } else { "" };
        format!("the stretch before, on {}, was rated {:.2}{partial}", joined(&rated.pairs, " and "), rated.score)
    }));
    parts
}
