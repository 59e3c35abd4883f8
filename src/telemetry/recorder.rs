//! A run's records while it lasts. They are kept in memory, so that the conclusion needs no
//! store, and written by a thread of their own, so that no call waits for a disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde::Serialize;

use super::records::{CallRecord, JevRecord, Run, RunRecord, TaskRecord};
use super::report::Report;
use super::shelf::Shelf;
use super::store::{self, Changes, LOCK_PATIENCE, Part, Store};

const GATHERING: Duration = Duration::from_millis(5);

pub struct Recorder {
    run: Mutex<Kept>,
    writer: Sender<Message>,
}

struct Kept {
    record: RunRecord,
    tasks: BTreeMap<u32, TaskRecord>,
    calls: Shelf<CallRecord>,
    jev_requests: Shelf<JevRecord>,
}

enum Message {
    Run(Box<RunRecord>),
    Part(Part, u32, String),
    Finish(Sender<Result<()>>),
}

impl Recorder {
    pub fn start(record: RunRecord, store_file: PathBuf) -> Self {
        let (writer, messages) = mpsc::channel();
        let run_id = record.id.clone();
        // Without the thread, messages go nowhere and `finish` says so.
        let _ = std::thread::Builder::new().spawn(move || write(&messages, &store_file, &run_id));
        let (tasks, calls, jev_requests) = Default::default();
        let recorder = Self { run: Mutex::new(Kept { record, tasks, calls, jev_requests }), writer };
        recorder.update_run(|_| {});
        recorder
    }

    pub fn update_run(&self, change: impl FnOnce(&mut RunRecord)) {
        let record = &mut self.run.lock().record;
        change(record);
        let _ = self.writer.send(Message::Run(Box::new(record.clone())));
    }

    /// Something that the user should know, kept once however often it happens.
    pub fn notice(&self, text: impl ToString) {
        let text = text.to_string();
        if !self.run.lock().record.notices.contains(&text) {
            tracing::warn!("{text}");
            self.update_run(|run| run.notices.push(text));
        }
    }

    pub fn add_task(&self, number: u32, task: TaskRecord) {
        self.send(Part::Tasks, number, &task);
        self.run.lock().tasks.insert(number, task);
    }

    pub fn update_task(&self, number: u32, change: impl FnOnce(&mut TaskRecord)) {
        if let Some(task) = self.run.lock().tasks.get_mut(&number) {
            change(task);
            self.send(Part::Tasks, number, task);
        }
    }

    pub fn last_task(&self) -> Option<TaskRecord> {
        self.run.lock().tasks.values().next_back().cloned()
    }

    pub fn add_call(&self, number: u32, call: CallRecord) {
        self.send(Part::Calls, number, &call);
        self.run.lock().calls.insert(number, call);
    }

    pub fn add_jev_request(&self, request: JevRecord) -> u32 {
        let requests = &mut self.run.lock().jev_requests;
        let number = requests.next_number();
        self.send(Part::JevRequests, number, &request);
        requests.insert(number, request);
        number
    }

    pub fn update_jev_request(&self, number: u32, change: impl FnOnce(&mut JevRecord)) {
        if let Some(request) = self.run.lock().jev_requests.get_mut(number) {
            change(request);
            self.send(Part::JevRequests, number, request);
        }
    }

    pub fn report(&self) -> Report {
        let Kept { record, tasks, calls, jev_requests } = &*self.run.lock();
        Report::from(Run {
            record: record.clone(),
            tasks: tasks.clone(),
            calls: calls.all(),
            jev_requests: jev_requests.all(),
        })
    }

    /// Waits until all is written, though not for ever.
    pub fn finish(&self) -> Result<()> {
        let (done, outcome) = mpsc::channel();
        let _ = self.writer.send(Message::Finish(done));
        outcome.recv_timeout(LOCK_PATIENCE * 3).unwrap_or_else(|_| Err(anyhow!("the store did not answer")))
    }

    fn send(&self, part: Part, number: u32, record: &impl Serialize) {
        if let Ok(json) = serde_json::to_string(record) {
            let _ = self.writer.send(Message::Part(part, number, json));
        }
    }
}

/// What cannot be written now is tried again with the next message.
fn write(messages: &Receiver<Message>, path: &Path, run_id: &str) {
    let (mut open, mut changes) = (None, Changes::default());
    while let Ok(first) = messages.recv() {
        let mut finish = None;
        // What a call's start brings can wait a moment, and so not compete with that call for a processor.
        let later = std::iter::successors(Some(first), |last| match last {
            Message::Part(Part::Tasks | Part::JevRequests, ..) => messages.recv_timeout(GATHERING).ok(),
            _ => messages.try_recv().ok(),
        });
        for message in later {
            match message {
                Message::Run(run) => changes.run = Some(*run),
                Message::Part(part, number, json) => drop(changes.parts.insert((part, number), json)),
                Message::Finish(done) => finish = Some(done),
            }
        }
        let written = open.take().map_or_else(|| Store::open(path), Ok).and_then(|mut store: Store| {
            store.write(run_id, &changes).map_err(|error| store::explained(error, path))?;
            changes = Changes::default();
            open = finish.is_none().then_some(store);
            Ok(())
        });
        if let Some(done) = finish {
            let _ = done.send(written);
        }
    }
}
