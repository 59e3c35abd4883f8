//! Each turn's result as a line of JSON, and the file that gets those lines.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use super::lines::turn;
use super::quota::Quota;
use super::records::{RunRecord, SCHEMA, TaskRecord};
use super::sum::Entry;
use super::totals::Totals;
use crate::platform::files;
use crate::terms::{Cost, Pair, Reason, Source, TaskId, ThreadId, TurnId, Unverified, Verdict};

const MODEL_NAMED: &str = "not routed: a model was named; ROUTE_CODEX_ROUTE=1 routes all the same";
/// So many lines wait for a pipe's reader. Later ones are dropped.
const BACKLOG: usize = 1024;
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(2);

/// Codex's ids.
#[derive(Clone)]
pub struct TurnIds {
    pub thread: ThreadId,
    pub turn: TurnId,
}

/// A field's name is a promise, as in a report.
#[derive(Serialize)]
#[serde(tag = "type", rename = "route_codex.turn")]
pub struct TurnResult {
    schema: u32,
    task: TaskId,
    /// The thread's id. `None` for work outside any turn, such as a review.
    thread: Option<ThreadId>,
    turn: Option<TurnId>,
    project: String,
    verdict: Verdict,
    unverified: Option<Unverified>,
    correction_cycles: u32,
    /// How many of the turn's own calls each served.
    pairs: IndexMap<Pair, usize>,
    #[serde(flatten)]
    cost: Cost,
    quota: Quota,
    /// These three are about the turn's last call.
    source: Option<Source>,
    reason: Option<Reason>,
    note: Option<String>,
}

impl TurnResult {
    pub fn new(run: &RunRecord, task: &TaskRecord, ids: Option<TurnIds>, totals: &Totals) -> Self {
        let (thread, turn) = ids.map(|ids| (ids.thread, ids.turn)).unzip();
        let source = totals.last_decision.map(|(source, _)| source);
        let note = match source {
            Some(Source::Mandate) => Some(MODEL_NAMED.into()),
            _ => turn::why_unrouted(task, totals),
        };
        let mut sum = totals.sum();
        if task.may_be_in_a_call() && run.ended_at.is_none() {
            sum.add(Entry::UNRECORDED_CALL);
        }
        Self {
            schema: SCHEMA,
            task: task.id.clone(),
            thread,
            turn,
            project: task.project.as_ref().unwrap_or(&run.project).clone(),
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

    pub fn line(&self) -> serde_json::Result<String> {
        Ok(serde_json::to_string(self)? + "\n")
    }
}

/// A thread of its own does the writing, since the file may be a pipe that nobody reads.
pub struct TurnLog {
    path: PathBuf,
    writer: mpsc::Sender<LogMessage>,
    fault: Arc<Mutex<Option<String>>>,
}

enum LogMessage {
    Line(String),
    Finish(oneshot::Sender<()>),
}

impl TurnLog {
    pub fn start(path: PathBuf) -> Self {
        let (writer, messages) = mpsc::channel(BACKLOG);
        let log = Self { path: path.clone(), writer, fault: Arc::default() };
        let fault = log.fault.clone();
        let _ = std::thread::Builder::new().spawn(move || write(messages, &path, &fault));
        log
    }

    pub fn append(&self, turn: &TurnResult) {
        if !turn.line().is_ok_and(|line| self.writer.try_send(LogMessage::Line(line)).is_ok()) {
            self.note_unread();
        }
    }

    /// Waits for the lines to be written, though not for long.
    pub async fn finish(&self) {
        let (done, written) = oneshot::channel();
        let _ = self.writer.try_send(LogMessage::Finish(done));
        if !matches!(tokio::time::timeout(PATIENCE_AT_EXIT, written).await, Ok(Ok(()))) {
            self.note_unread();
        }
    }

    /// What has gone wrong since this was last asked.
    pub fn notice(&self) -> Option<String> {
        Some(format!("turns are missing from {}: {}", self.path.display(), self.fault.lock().take()?))
    }

    fn note_unread(&self) {
        *self.fault.lock() = Some("nothing reads it; start the pipe's reader first".into());
    }
}

/// The file is there from the start, for a reader to follow. After a failure it is opened afresh.
fn write(mut messages: mpsc::Receiver<LogMessage>, path: &Path, fault: &Mutex<Option<String>>) {
    let mut open = None;
    let mut append = |line: &str| {
        let mut file = open.take().map_or_else(|| files::append_private(path), Ok)?;
        file.write_all(line.as_bytes())?;
        open = Some(file);
        std::io::Result::Ok(())
    };
    let first = std::iter::once(LogMessage::Line(String::new()));
    for message in first.chain(std::iter::from_fn(|| messages.blocking_recv())) {
        match message {
            LogMessage::Line(line) => {
                if let Err(error) = append(&line) {
                    *fault.lock() = Some(error.to_string());
                }
            }
            LogMessage::Finish(done) => {
                let _ = done.send(());
            }
        }
    }
}
