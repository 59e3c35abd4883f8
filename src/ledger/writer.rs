//! A thread of its own writes a run's records to the store, so that no call waits for a disk.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use tokio::sync::oneshot;

use super::records::{RecordUpdate, RunRecord};
use super::store::queries::SpentByAllRuns;
use super::store::{self, LOCK_TIMEOUT, PendingRows, Store};
use crate::platform::trace::OrLog;
use crate::terms::{AccountDigest, RunId};

/// How long the thread waits for more records before it writes a batch. See [`next_in_batch`].
const BATCH_WAIT: Duration = Duration::from_millis(5);

/// The handle to the thread that writes one run's records. Sending to it never blocks.
pub struct StoreWriter(Sender<WriterMessage>);

/// What a [`StoreWriter`] sends to its thread.
enum WriterMessage {
    Run(Box<RunRecord>),
    Record(Box<RecordUpdate>),
    Spent(SpentQuery),
    /// Asks for all to be written, and for the outcome.
    Finish(oneshot::Sender<Result<()>>),
}

/// The arguments of [`Store::spent_since`], and where its answer goes.
struct SpentQuery {
    since: Timestamp,
    account: Option<AccountDigest>,
    answer: oneshot::Sender<SpentByAllRuns>,
}

/// The state of the writing thread.
struct WriterThread {
    store_file: PathBuf,
    run_id: RunId,
    /// The open store. It is `None` until the first write, and after a failure, so that the next write opens it afresh.
    store: Option<Store>,
    pending: PendingRows,
}

impl StoreWriter {
    /// Starts the thread. If that fails, records go nowhere, and [`Self::finish`] says so.
    pub fn start(store_file: PathBuf, run_id: RunId) -> Self {
        let (sender, messages) = mpsc::channel();
        let thread = WriterThread { store_file, run_id, store: None, pending: PendingRows::default() };
        std::thread::Builder::new().spawn(move || thread.run(&messages)).or_log("cannot start the store's writer");
        Self(sender)
    }

    pub fn write_run(&self, run: RunRecord) {
        self.send(WriterMessage::Run(Box::new(run)));
    }

    pub fn write(&self, record: Box<RecordUpdate>) {
        self.send(WriterMessage::Record(record));
    }

    /// What all runs have spent since a time, counting every record that was sent before this query.
    /// It is `None` if the store cannot be used.
    pub async fn spent_since(&self, since: Timestamp, account: Option<AccountDigest>) -> Option<SpentByAllRuns> {
        let (answer, spent) = oneshot::channel();
        self.send(WriterMessage::Spent(SpentQuery { since, account, answer }));
        // The thread drops a query that it cannot answer, and logs why.
        spent.await.ok()
    }

    /// Waits for a limited time until all is written, and gives the failure if it is not.
    pub async fn finish(&self) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        self.send(WriterMessage::Finish(done));
        match tokio::time::timeout(LOCK_TIMEOUT * 3, outcome).await {
            Ok(Ok(written)) => written,
            _ => Err(anyhow!("the store did not answer")),
        }
    }

    fn send(&self, message: WriterMessage) {
        self.0.send(message).or_log("cannot reach the store's writer");
    }
}

impl WriterThread {
    /// Writes the messages in batches. Rows that cannot be written stay pending, and are tried again with the next
    /// batch.
    fn run(mut self, messages: &Receiver<WriterMessage>) {
        let mut claim =
            Store::protect_from_pruning(&self.store_file, &self.run_id).or_log("cannot protect the run from pruning");
        while let Ok(first) = messages.recv() {
            let mut finish = None;
            let mut queries = Vec::new();
            for message in std::iter::successors(Some(first), |last| next_in_batch(messages, last)) {
                match message {
                    WriterMessage::Run(run) => self.pending.run = Some(*run),
                    WriterMessage::Record(record) => self.pending.add(&record),
                    WriterMessage::Spent(query) => queries.push(query),
                    WriterMessage::Finish(done) => finish = Some(done),
                }
            }
            let written = self.write_and_answer(queries);
            if let Some(done) = finish {
                // The process may exit as soon as it has the outcome, so the store and the claim are released first.
                self.store = None;
                drop(claim.take());
                // Sending fails only if the caller has stopped waiting.
                let _ = done.send(written);
            } else {
                written.or_log("cannot write the run's records yet");
            }
        }
    }

    /// Writes the pending rows, and then answers the queries, which therefore count those rows.
    fn write_and_answer(&mut self, queries: Vec<SpentQuery>) -> Result<()> {
        let mut store = match self.store.take() {
            Some(store) => store,
            None => Store::open_for_adding(&self.store_file)?,
        };
        store.write(&self.run_id, &self.pending).map_err(|error| store::explained(error, &self.store_file))?;
        self.pending = PendingRows::default();
        for SpentQuery { since, account, answer } in queries {
            if let Some(spent) = store.spent_since(since, account.as_ref()).or_log("cannot read what has been spent") {
                // Sending fails only if the caller has stopped waiting.
                let _ = answer.send(spent);
            }
        }
        self.store = Some(store);
        Ok(())
    }
}

/// The message that follows `last` in a batch, or `None` if the batch is complete.
///
/// Records of tasks and of requests to Jev tend to come just as a call is going out. After one of those we wait a
/// moment for more, so that writing does not compete with that call for a processor. A [`RecordUpdate::Call`] comes
/// when its call has ended, and needs no such wait.
fn next_in_batch(messages: &Receiver<WriterMessage>, last: &WriterMessage) -> Option<WriterMessage> {
    match last {
        WriterMessage::Record(record) if !matches!(**record, RecordUpdate::Call(..)) => {
            messages.recv_timeout(BATCH_WAIT).ok()
        }
        _ => messages.try_recv().ok(),
    }
}
