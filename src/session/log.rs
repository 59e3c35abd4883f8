//! What `ROUTE_CODEX_LOG` is told: each decision with its grounds, and never a prompt, an output or a key.

use tracing::{Level, info};

use crate::conversation::{Dispatch, Effect, HookStep, Order, SendBack};
use crate::ledger::lines::words::known;
use crate::ledger::records::RecordUpdate;
use crate::platform::text::joined;
use crate::terms::ThreadId;

/// Logs an effect, if it is one that explains what a run did.
pub fn effect(effect: &Effect) {
    if !tracing::enabled!(Level::INFO) {
        return;
    }
    match effect {
        Effect::Order { order: Order::Send(dispatch), .. } => log_decision(dispatch),
        Effect::Record(record) => log_record(record),
        Effect::Hook(HookStep::Verify(job)) => info!(task = job.task.0, checks = job.checks.len(), "verifying"),
        Effect::Hook(HookStep::SendBack(SendBack { task, correction, .. })) => {
            info!(task = task.0, cycle = correction.cycle, cause = %correction.cause, "sent back");
        }
        _ => {}
    }
}

fn log_decision(Dispatch { number, record, excluded, .. }: &Dispatch) {
    info!(
        call = number,
        task = record.task,
        thread = record.thread.as_ref().map(ThreadId::as_str),
        step = %record.step,
        host = %known(record.host.as_ref()),
        pair = %known(record.pair()),
        source = %record.source,
        why = record.reason.map(|reason| reason.explanation()),
        offered = joined(&record.offered, ", "),
        excluded = joined(excluded.iter().map(|(pair, why)| format!("{pair}: {why}")), "; "),
        "call decided"
    );
}

fn log_record(record: &RecordUpdate) {
    match record {
        RecordUpdate::JevAnswered(question, jev) if jev.call.is_none() => {
            info!(question, latency_ms = jev.latency_ms, "Jev answered ahead");
        }
        RecordUpdate::JevUsed(question, jev) => info!(
            question,
            call = jev.call,
            asked_ahead = jev.asked_ahead,
            choice = %known(jev.choice.as_ref()),
            votes = joined(jev.probabilities.iter().flatten().map(|(pair, share)| format!("{pair} {share}")), ", "),
            confidence = jev.model_confidence,
            latency_ms = jev.latency_ms,
            http_status = jev.http_status,
            not_followed = jev.failure.map(|reason| reason.explanation()),
            "Jev answered"
        ),
        RecordUpdate::Call(number, call) => {
            info!(call = number, status = %call.status, http_status = call.http_status, duration_ms = call.duration_ms, "call ended");
        }
        RecordUpdate::Task(task, record) => {
            info!(task, verdict = %record.verdict, why = record.unverified.map(|why| why.explanation()), "task");
        }
        _ => {}
    }
}
