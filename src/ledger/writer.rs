//! The thread that writes a run's records, so that no call waits for a disk.

use std::path::Path;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::oneshot;

use super::records::{Record, RunRecord};
use super::store::queries::Spent;
use super::store::{self, Changes, Store};
use crate::terms::AccountDigest;

const GATHERING: Duration = Duration::from_millis(5);

pub enum WriterMessage {
    Run(Box<RunRecord>),
    Part(Box<Record>),
    Spent(Timestamp, Option<AccountDigest>, oneshot::Sender<Spent>),
    Finish(oneshot::Sender<Result<()>>),
}

/// What cannot be written now is tried again with the next message.
pub fn write(messages: &Receiver<WriterMessage>, path: &Path, run_id: &str) {
    let mut claim = Store::claim(path, run_id).ok();
    let mut open = None;
    let mut changes = Changes::default();
    while let Ok(first) = messages.recv() {
        let mut finish = None;
        let mut questions = Vec::new();
        // What a call's start brings can wait a moment, and so not compete with that call for a processor.
        let later = std::iter::successors(Some(first), |last| match last {
            WriterMessage::Part(record) if !matches!(**record, Record::Call(..)) => {
                messages.recv_timeout(GATHERING).ok()
            }
            _ => messages.try_recv().ok(),
        });
        for message in later {
            match message {
                WriterMessage::Run(run) => changes.run = Some(*run),
                WriterMessage::Part(record) => changes.add(&record),
                WriterMessage::Spent(since, account, answer) => questions.push((since, account, answer)),
                WriterMessage::Finish(done) => finish = Some(done),
            }
        }
        let written = open.take().map_or_else(|| Store::open_for_adding(path), Ok).and_then(|mut store: Store| {
            store.write(run_id, &changes).map_err(|error| store::explained(error, path))?;
            changes = Changes::default();
            for (since, account, answer) in questions {
                let _ = store.spent_since(since, account.as_ref()).map(|spent| answer.send(spent));
            }
            open = finish.is_none().then_some(store);
            Ok(())
        });
        if let Some(done) = finish {
            drop(claim.take());
            let _ = done.send(written);
        }
    }
}
