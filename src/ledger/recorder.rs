//! A run's records while it lasts. Only running totals stay in memory, so that the conclusion needs
//! no store.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::cap::{Cap, CapStop};
use super::lines::turn::{self, Sequel};
use super::lines::{footer, quota};
use super::pace::Pace;
use super::records::{Record, Run, RunRecord, TaskRecord};
use super::store::LOCK_PATIENCE;
use super::store::queries::Spent;
use super::totals::{Overview, Totals, Verdicts};
use super::turn_log::{TurnIds, TurnLog, TurnResult};
use super::writer::{WriterMessage, write};
use crate::terms::{AccountDigest, LastLines, Progress, ThreadId, TurnId, Unverified, Usd, Verdict};

/// An app-server can run for weeks, so the oldest give way.
const MOST_NOTICES: usize = 100;

pub struct Recorder {
    kept: Mutex<Kept>,
    writer: Sender<WriterMessage>,
    turn_log: Option<TurnLog>,
}

struct Kept {
    run: RunRecord,
    totals: Totals,
    pace: Pace,
    open_tasks: BTreeMap<u32, OpenTask>,
    closed_tasks: Verdicts,
    last_task: Option<(u32, TaskRecord)>,
    /// Notices for the next turn's line, whichever thread's that is.
    unshown: Vec<String>,
    said: Vec<String>,
    /// Every record, for a run whose whole report is wanted even if the store fails.
    whole: Option<Run>,
}

struct OpenTask {
    record: TaskRecord,
    totals: Totals,
    last_lines: LastLines,
    notices: Vec<String>,
    /// How many of those a line has shown.
    shown: usize,
    ids: Option<TurnIds>,
    /// The verdict that the turn log has.
    logged: Option<(Verdict, Option<Unverified>)>,
}

impl Recorder {
    pub fn start(run: RunRecord, store_file: PathBuf, keeps_all: bool, turn_log: Option<PathBuf>) -> Self {
        let (writer, messages) = mpsc::channel();
        let run_id = run.id.clone();
        // Without the thread, messages go nowhere and `finish` says so.
        let _ = std::thread::Builder::new().spawn(move || write(&messages, &store_file, &run_id));
        let kept = Kept {
            whole: keeps_all.then(|| Run::new(run.clone())),
            run,
            totals: Totals::default(),
            pace: Pace::default(),
            open_tasks: BTreeMap::new(),
            closed_tasks: Verdicts::default(),
            last_task: None,
            unshown: Vec::new(),
            said: Vec::new(),
        };
        let recorder = Self { kept: Mutex::new(kept), writer, turn_log: turn_log.map(TurnLog::start) };
        recorder.update_run(|_| {});
        recorder
    }

    pub fn update_run(&self, change: impl FnOnce(&mut RunRecord)) {
        let run = &mut self.kept.lock().run;
        change(run);
        let _ = self.writer.send(WriterMessage::Run(Box::new(run.clone())));
    }

    /// Something that the user should know, kept once however often it happens.
    pub fn notice(&self, text: impl ToString) {
        self.notice_about(None, text);
    }

    /// The same, once for each task that it is about. No other task's line shows it.
    pub fn notice_about(&self, task: Option<u32>, text: impl ToString) {
        let text = text.to_string();
        {
            let Kept { run, open_tasks, unshown, .. } = &mut *self.kept.lock();
            let is_new_to_the_run = !run.notices.contains(&text);
            match task.and_then(|task| open_tasks.get_mut(&task)) {
                Some(open) if !open.notices.contains(&text) => open.notices.push(text.clone()),
                None if is_new_to_the_run => push_within_limit(unshown, text.clone()),
                _ => {}
            }
            if !is_new_to_the_run {
                return;
            }
        }
        tracing::warn!("{text}");
        self.update_run(|run| push_within_limit(&mut run.notices, text));
    }

    /// For a notice that the caller prints at once. False if it has been given before.
    pub fn notice_said_now(&self, text: &str) -> bool {
        let is_new = !self.was_said(text);
        if is_new {
            self.kept.lock().said.push(text.to_owned());
            self.notice(text);
        }
        is_new
    }

    pub fn was_said(&self, notice: &str) -> bool {
        self.kept.lock().said.iter().any(|said| said == notice)
    }

    /// What a task has cost, as far as that is known.
    pub fn cost_of(&self, task: u32) -> Usd {
        self.kept.lock().open_tasks.get(&task).map_or(Usd::ZERO, |open| open.totals.sum().cost.cost_at_least_usd)
    }

    pub fn stop_at(&self, cap: Cap) -> Option<CapStop> {
        cap.is_set().then(|| cap.stop(&self.kept.lock().totals))?
    }

    /// The writer answers, and so after it has written all of this run's.
    pub async fn spent_by_all_runs(&self, since: Timestamp, account: Option<AccountDigest>) -> Option<Spent> {
        let (answer, spent) = oneshot::channel();
        self.writer.send(WriterMessage::Spent(since, account, answer)).ok()?;
        spent.await.ok()
    }

    pub fn add(&self, record: Box<Record>) {
        if let Record::TaskClosed(task) = *record {
            self.end_turn_if(task, OpenTask::is_unlogged);
        }
        self.kept.lock().add(&record);
        let _ = self.writer.send(WriterMessage::Part(record));
    }

    /// They go to the turn's line and the conclusion, and never to the writer.
    pub fn show_last_lines(&self, task: u32, last_lines: LastLines) {
        if let Some(open) = self.kept.lock().open_tasks.get_mut(&task) {
            open.last_lines = last_lines;
        }
    }

    /// The line that the TUI shows when a turn stops. Each notice appears in one such line.
    pub fn turn_line(&self, task: u32, sequel: Sequel) -> Option<String> {
        let kept = &mut *self.kept.lock();
        let OpenTask { record, totals, last_lines, notices, shown, .. } = kept.open_tasks.get_mut(&task)?;
        let own = &notices[std::mem::replace(shown, notices.len())..];
        let notices = [&std::mem::take(&mut kept.unshown), own].concat();
        Some(turn::line(record, totals, sequel, last_lines, &notices))
    }

    /// What `exec` says of a failure at the moment when it is sent back.
    pub fn failure_line(&self, task: u32, sequel: Sequel) -> Option<String> {
        Some(turn::failure_in_brief(&self.kept.lock().open_tasks.get(&task)?.record, sequel))
    }

    /// A call of the task's turn is going out, so the turn has an end still to come.
    pub fn name_turn(&self, task: u32, thread: &ThreadId, turn: &TurnId) {
        if let Some(open) = self.kept.lock().open_tasks.get_mut(&task) {
            open.ids = Some(TurnIds { thread: thread.clone(), turn: turn.clone() });
            open.logged = None;
        }
    }

    /// Gives a turn's result the moment that it ends, and logs it.
    pub fn end_turn(&self, task: u32) -> Option<TurnResult> {
        self.end_turn_if(task, |_| true)
    }

    /// The same at exit, for the turns whose end nothing has told us of.
    pub fn end_turns(&self) -> Vec<TurnResult> {
        let open: Vec<u32> = self.kept.lock().open_tasks.keys().copied().collect();
        open.into_iter().filter_map(|task| self.end_turn_if(task, OpenTask::is_unlogged)).collect()
    }

    fn end_turn_if(&self, task: u32, is_due: fn(&OpenTask) -> bool) -> Option<TurnResult> {
        let result = {
            let Kept { run, open_tasks, .. } = &mut *self.kept.lock();
            let open = open_tasks.get_mut(&task).filter(|open| is_due(open))?;
            open.logged = Some(open.verdict());
            TurnResult::new(run, &open.record, open.ids.clone(), &open.totals)
        };
        if let Some(log) = &self.turn_log {
            log.append(&result);
            log.notice().inspect(|notice| self.notice(notice));
        }
        Some(result)
    }

    pub async fn finish_turn_log(&self) {
        if let Some(log) = &self.turn_log {
            log.finish().await;
            log.notice().inspect(|notice| self.notice(notice));
        }
    }

    pub fn footer_line(&self, progress: &Progress) -> Option<String> {
        let (kept, now) = (self.kept.lock(), Timestamp::now());
        Some(footer::line(
            progress,
            &kept.open_tasks.get(&progress.task)?.totals,
            kept.totals.of_what_has_ended().cost,
            kept.run.sign_in,
            kept.pace.shortfall(now).map(|shortfall| quota::running_out(&shortfall, now)),
        ))
    }

    pub fn overview(&self) -> Overview {
        let kept = self.kept.lock();
        let mut verdicts = kept.closed_tasks.clone();
        for (number, open) in &kept.open_tasks {
            verdicts.add(*number, &open.record, &open.last_lines);
        }
        let last_task = kept.last_task.as_ref().map(|(_, task)| task.clone());
        Overview { run: kept.run.clone(), totals: kept.totals.clone(), verdicts, last_task }
    }

    /// `None` unless all records were to be kept.
    pub fn whole_run(&self) -> Option<Run> {
        let kept = self.kept.lock();
        Some(Run { record: kept.run.clone(), ..kept.whole.clone()? })
    }

    /// Waits until all is written, though not for ever.
    pub async fn finish(&self) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        let _ = self.writer.send(WriterMessage::Finish(done));
        match tokio::time::timeout(LOCK_PATIENCE * 3, outcome).await {
            Ok(Ok(written)) => written,
            _ => Err(anyhow!("the store did not answer")),
        }
    }
}

impl OpenTask {
    fn verdict(&self) -> (Verdict, Option<Unverified>) {
        (self.record.verdict, self.record.unverified)
    }

    fn is_unlogged(&self) -> bool {
        self.logged != Some(self.verdict())
    }
}

impl Kept {
    fn add(&mut self, record: &Record) {
        match record {
            Record::Task(number, task) => {
                // What came before the run's first task counts toward it.
                let so_far = if self.last_task.is_none() { self.totals.clone() } else { Totals::default() };
                let opened = || OpenTask {
                    record: task.clone(),
                    totals: so_far,
                    last_lines: LastLines::default(),
                    notices: Vec::new(),
                    shown: 0,
                    ids: None,
                    logged: None,
                };
                self.open_tasks.entry(*number).or_insert_with(opened).record.clone_from(task);
                if self.last_task.as_ref().is_none_or(|(last, _)| last <= number) {
                    self.last_task = Some((*number, task.clone()));
                }
            }
            Record::TaskClosed(number) => {
                if let Some(closed) = self.open_tasks.remove(number) {
                    self.closed_tasks.add(*number, &closed.record, &closed.last_lines);
                }
            }
            Record::Call(_, call) => {
                self.pace.follow(call.sent_at(), &call.quota);
                self.count(call.task, |totals| totals.add_call(call));
            }
            Record::JevAsked(_, question) => self.count(question.task, Totals::add_question),
            Record::JevAnswered(_, answer) => self.count(answer.task, |totals| totals.add_answer(answer)),
            Record::JevUsed(..) => {}
        }
        if let Some(whole) = &mut self.whole {
            whole.add(record.clone());
        }
    }

    fn count(&mut self, task: u32, add: impl Fn(&mut Totals)) {
        add(&mut self.totals);
        if let Some(open) = self.open_tasks.get_mut(&task) {
            add(&mut open.totals);
        }
    }
}

fn push_within_limit(notices: &mut Vec<String>, notice: String) {
    if notices.len() == MOST_NOTICES {
        notices.remove(0);
    }
    notices.push(notice);
}
