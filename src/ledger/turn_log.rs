//! The turn log gives scripts each turn's result as a line of JSON. [`TurnResult`] is the line, and [`TurnLog`] appends
//! it to the file that `--turn-log` names.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use super::lines::turn;
use super::quota::QuotaChanges;
use super::records::{RunRecord, SCHEMA, TaskRecord};
use super::sum::SumEntry;
use super::totals::Totals;
use crate::platform::files;
use crate::platform::trace::OrLog;
use crate::terms::{Cost, Pair, PairSource, Reason, TaskId, ThreadId, TurnId, Unverified, Verdict};

/// A turn's note under a mandate. It stands in for that of [`turn::why_unrouted`], whose remedies are for a person and
/// not for a script.
const MANDATE_NOTE: &str = "not routed: a model was named; ROUTE_CODEX_ROUTE=1 routes all the same";
/// How many lines may wait for a pipe's reader. Further lines are dropped.
const MOST_QUEUED_LINES: usize = 1024;
const TIMEOUT_AT_EXIT: Duration = Duration::from_secs(2);

/// Codex's ids for a task's turn and its thread.
#[derive(Clone)]
pub struct TurnIds {
    pub thread: ThreadId,
    pub turn: TurnId,
}

/// How one turn ended, and what it cost. This is public JSON, so no field may be renamed or removed.
#[derive(Serialize)]
#[serde(tag = "type", rename = "route_codex.turn")]
pub struct TurnResult {
    schema: u32,
    task: TaskId,
    /// The turn's thread. This and `turn` are `None` for work outside any turn, such as a review.
    thread: Option<ThreadId>,
    turn: Option<TurnId>,
    project: String,
    verdict: Verdict,
    unverified: Option<Unverified>,
    correction_cycles: u32,
    /// How many of the turn's own calls each pair served.
    pairs: IndexMap<Pair, usize>,
    #[serde(flatten)]
    cost: Cost,
    quota: QuotaChanges,
    /// Who chose the pair for the turn's last call.
    source: Option<PairSource>,
    /// Why the turn's last call bypassed routing or fell back, if it did.
    reason: Option<Reason>,
    /// Why the turn's last call was not routed as usual, in words for the user.
    note: Option<String>,
}

impl TurnResult {
    pub fn new(run: &RunRecord, task: &TaskRecord, ids: Option<TurnIds>, totals: &Totals) -> Self {
        let (thread, turn) = ids.map(|ids| (ids.thread, ids.turn)).unzip();
        let source = totals.last_decision.map(|(source, _)| source);
        let note = match source {
            Some(PairSource::Mandate) => Some(MANDATE_NOTE.into()),
            _ => turn::why_unrouted(task, totals),
        };
        let mut sum = totals.sum();
        if task.may_be_in_a_call() && run.ended_at.is_none() {
            sum.add(SumEntry::UNRECORDED_CALL);
        }
        Self {
            schema: SCHEMA,
            task: task.id.clone(),
            thread,
            turn,
            project: task.folder(run).to_owned(),
            verdict: task.verdict,
            unverified: task.unverified,
            correction_cycles: task.correction_cycles,
            pairs: totals.work_by_pair.clone(),
            cost: sum.cost,
            quota: totals.quota.clone(),
            source,
            reason: totals.last_decision.and_then(|(_, reason)| reason),
            note,
        }
    }

    /// The result as JSON, with a newline at its end.
    pub fn line(&self) -> serde_json::Result<String> {
        Ok(serde_json::to_string(self)? + "\n")
    }
}

/// The file that gets a line for each turn. A thread of its own does the writing, since the file may be a pipe that
/// nobody reads.
pub struct TurnLog {
    path: PathBuf,
    writer: mpsc::Sender<LogMessage>,
    /// Why a line was lost, until [`Self::take_notice`] reports it.
    fault: Arc<Mutex<Option<String>>>,
}

/// What a [`TurnLog`] sends to its writing thread.
enum LogMessage {
    Line(String),
    /// Asks for a reply once all earlier lines have been handled.
    Finish(oneshot::Sender<()>),
}

impl TurnLog {
    pub fn start(path: PathBuf) -> Self {
        let (writer, messages) = mpsc::channel(MOST_QUEUED_LINES);
        let log = Self { path: path.clone(), writer, fault: Arc::default() };
        let fault = log.fault.clone();
        std::thread::Builder::new()
            .spawn(move || write_lines(messages, &path, &fault))
            .or_log("cannot start the turn log's writer");
        log
    }

    /// Queues a turn's line without waiting. The line is dropped if the queue is full.
    pub fn append(&self, turn: &TurnResult) {
        let is_queued = turn.line().is_ok_and(|line| self.writer.try_send(LogMessage::Line(line)).is_ok());
        if !is_queued {
            self.note_unread();
        }
    }

    /// Waits briefly for the queued lines to be written.
    pub async fn finish(&self) {
        let (done, written) = oneshot::channel();
        let is_queued = self.writer.try_send(LogMessage::Finish(done)).is_ok();
        let is_written = is_queued && matches!(tokio::time::timeout(TIMEOUT_AT_EXIT, written).await, Ok(Ok(())));
        if !is_written {
            self.note_unread();
        }
    }

    /// A notice for the user, if a line has been lost since this was last asked.
    pub fn take_notice(&self) -> Option<String> {
        let fault = self.fault.lock().take()?;
        Some(format!("turns are missing from {}: {fault}", self.path.display()))
    }

    /// Notes that the writing thread is not keeping up, which is taken to mean that the file is a pipe with no reader.
    fn note_unread(&self) {
        *self.fault.lock() = Some("nothing reads it; start the pipe's reader first".into());
    }
}

/// The writing thread's loop. After a failure, the file is opened afresh for the next line.
fn write_lines(mut messages: mpsc::Receiver<LogMessage>, path: &Path, fault: &Mutex<Option<String>>) {
    let mut open_file = None;
    let mut append = |line: &str| {
        let file = open_file.take().map_or_else(|| files::append_private(path), Ok);
        match file.and_then(|mut file| file.write_all(line.as_bytes()).map(|()| file)) {
            Ok(file) => open_file = Some(file),
            Err(error) => *fault.lock() = Some(error.to_string()),
        }
    };
    // Create the file at once, so that a reader can follow it from the start.
    append("");
    while let Some(message) = messages.blocking_recv() {
        match message {
            LogMessage::Line(line) => append(&line),
            LogMessage::Finish(done) => {
                // Sending fails only if the caller has stopped waiting.
                let _ = done.send(());
            }
        }
    }
}
