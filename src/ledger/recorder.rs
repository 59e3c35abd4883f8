//! The recorder takes in a run's records while the run lasts. It passes them on to the store, and keeps only running
//! totals in memory, so that the TUI's lines and the conclusion work even without a store.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::cap::{Cap, CapStop};
use super::lines::turn::{self, AfterStop};
use super::lines::{footer, quota};
use super::pace::Pace;
use super::records::{RecordUpdate, Run, RunRecord, TaskRecord};
use super::store::queries::SpentByAllRuns;
use super::totals::{Overview, Totals, VerdictCounts};
use super::turn_log::{TurnIds, TurnLog, TurnResult};
use super::writer::StoreWriter;
use crate::terms::{AccountDigest, LastLines, Progress, ThreadId, TurnId, Unverified, Usd, Verdict};

/// How many notices a run keeps. An app-server can run for weeks, so the oldest give way.
const MOST_NOTICES: usize = 100;

/// The live ledger of one run, shared by all that emits records or shows them. No method makes its caller's thread wait
/// for a disk. A `task` argument is a task's number within the run.
pub struct Recorder {
    state: Mutex<RunState>,
    writer: StoreWriter,
    /// The file that `--turn-log` names, if any.
    turn_log: Option<TurnLog>,
}

/// What the [`Recorder`] keeps in memory, behind its lock.
struct RunState {
    run: RunRecord,
    /// The totals of the whole run.
    totals: Totals,
    pace: Pace,
    /// The tasks whose records may still change, by number.
    open_tasks: BTreeMap<u32, OpenTask>,
    /// All that is remembered of the other tasks.
    closed_tasks: VerdictCounts,
    /// The task with the highest number so far, and that number.
    last_task: Option<(u32, TaskRecord)>,
    /// The run's notices that wait for the next turn's line, whichever thread's that is.
    unshown_notices: Vec<String>,
    /// The notices that were printed as soon as they arose.
    printed_notices: Vec<String>,
    /// Every record, for a run whose whole report is wanted even if the store fails.
    all_records: Option<Run>,
}

/// A task whose record may still change, with all that its lines are made from.
struct OpenTask {
    record: TaskRecord,
    totals: Totals,
    /// The end of each check's output in the task's latest attempt.
    last_lines: LastLines,
    /// The notices about this task alone.
    notices: Vec<String>,
    /// How many of `notices` a turn's line has shown.
    shown_notices: usize,
    /// The ids of the task's turn, once [`Recorder::note_turn_at_work`] has given them.
    ids: Option<TurnIds>,
    /// The verdict with which the turn was last logged, or `None` if its end is still to be logged.
    logged_verdict: Option<(Verdict, Option<Unverified>)>,
}

impl Recorder {
    /// Starts recording a run. `keeps_all_records` also keeps every record in memory, for [`Self::whole_run`].
    pub fn start(run: RunRecord, store_file: PathBuf, keeps_all_records: bool, turn_log: Option<PathBuf>) -> Self {
        let writer = StoreWriter::start(store_file, run.id.clone());
        writer.write_run(run.clone());
        let state = RunState {
            all_records: keeps_all_records.then(|| Run::new(run.clone())),
            run,
            totals: Totals::default(),
            pace: Pace::default(),
            open_tasks: BTreeMap::new(),
            closed_tasks: VerdictCounts::default(),
            last_task: None,
            unshown_notices: Vec::new(),
            printed_notices: Vec::new(),
        };
        Self { state: Mutex::new(state), writer, turn_log: turn_log.map(TurnLog::start) }
    }

    /// Changes the run's own record, and stores it again.
    pub fn update_run(&self, change: impl FnOnce(&mut RunRecord)) {
        let run = &mut self.state.lock().run;
        change(run);
        self.writer.write_run(run.clone());
    }

    /// Keeps something that the user should know, once however often it happens. It is shown in the next turn's line,
    /// and in the conclusion.
    pub fn notice(&self, text: impl ToString) {
        self.notice_about(None, text);
    }

    /// Keeps a [notice](Self::notice) about one task. That task's line shows it once, and no other task's line does. If
    /// the task is `None` or closed, the notice is about the run.
    pub fn notice_about(&self, task: Option<u32>, text: impl ToString) {
        let text = text.to_string();
        {
            let RunState { run, open_tasks, unshown_notices, .. } = &mut *self.state.lock();
            let is_new_to_the_run = !run.notices.contains(&text);
            if let Some(open) = task.and_then(|task| open_tasks.get_mut(&task)) {
                if !open.notices.contains(&text) {
                    open.notices.push(text.clone());
                }
            } else if is_new_to_the_run {
                push_within_limit(unshown_notices, text.clone());
            }
            if !is_new_to_the_run {
                return;
            }
        }
        // The run's record keeps every notice, a task's too, for the conclusion.
        tracing::warn!("{text}");
        self.update_run(|run| push_within_limit(&mut run.notices, text));
    }

    /// Keeps a [notice](Self::notice) that the caller is about to print. Returns false if it has been printed before.
    pub fn notice_said_now(&self, text: &str) -> bool {
        let is_new = !self.was_said(text);
        if is_new {
            self.state.lock().printed_notices.push(text.to_owned());
            self.notice(text);
        }
        is_new
    }

    /// Whether a notice has been printed already, through [`Self::notice_said_now`].
    pub fn was_said(&self, notice: &str) -> bool {
        self.state.lock().printed_notices.iter().any(|printed| printed == notice)
    }

    /// What an open task has cost, as far as that is known.
    pub fn cost_of(&self, task: u32) -> Usd {
        self.state.lock().open_tasks.get(&task).map_or(Usd::ZERO, |open| open.totals.sum().cost.cost_at_least_usd)
    }

    /// Why `cap` forbids any further call in this run, or `None` if another call may go out.
    pub fn stop_at(&self, cap: Cap) -> Option<CapStop> {
        if cap.is_set() { cap.stop(&self.state.lock().totals) } else { None }
    }

    /// What all runs have spent since a time, or `None` if the store cannot be used. The answer includes every record
    /// of this run so far.
    pub async fn spent_by_all_runs(&self, since: Timestamp, account: Option<AccountDigest>) -> Option<SpentByAllRuns> {
        self.writer.spent_since(since, account).await
    }

    /// Counts a record, and sends it to the store. Closing a task also logs its turn, unless the turn log already has
    /// its verdict.
    pub fn add(&self, record: Box<RecordUpdate>) {
        if let RecordUpdate::TaskClosed(task) = *record {
            self.end_turn_if(task, OpenTask::is_unlogged);
        }
        self.state.lock().add(&record);
        self.writer.write(record);
    }

    /// Keeps the end of each check's output for the turn's line and the conclusion. It is tool output, so it is never
    /// stored.
    pub fn keep_last_lines(&self, task: u32, last_lines: LastLines) {
        if let Some(open) = self.state.lock().open_tasks.get_mut(&task) {
            open.last_lines = last_lines;
        }
    }

    /// The line that the TUI shows when a turn stops. Each notice appears in one such line.
    pub fn turn_line(&self, task: u32, after_stop: AfterStop) -> Option<String> {
        let state = &mut *self.state.lock();
        let OpenTask { record, totals, last_lines, notices, shown_notices, .. } = state.open_tasks.get_mut(&task)?;
        let mut new_notices = std::mem::take(&mut state.unshown_notices);
        new_notices.extend_from_slice(&notices[*shown_notices..]);
        *shown_notices = notices.len();
        Some(turn::line(record, totals, after_stop, last_lines, &new_notices))
    }

    /// The line that `exec` prints about a failure at the moment when the agent is sent back.
    pub fn failure_line(&self, task: u32, after_stop: AfterStop) -> Option<String> {
        Some(turn::failure_in_brief(&self.state.lock().open_tasks.get(&task)?.record, after_stop))
    }

    /// Notes the ids of a task's turn as one of its calls goes out. A call shows that the turn is at work, so its end
    /// is due to be logged again, even if an earlier end already was.
    pub fn note_turn_at_work(&self, task: u32, thread: &ThreadId, turn: &TurnId) {
        if let Some(open) = self.state.lock().open_tasks.get_mut(&task) {
            open.ids = Some(TurnIds { thread: thread.clone(), turn: turn.clone() });
            open.logged_verdict = None;
        }
    }

    /// Gives a turn's result at the moment when it ends, and appends it to the turn log.
    pub fn end_turn(&self, task: u32) -> Option<TurnResult> {
        self.end_turn_if(task, |_| true)
    }

    /// Ends, at exit, every turn whose verdict is not logged yet because nothing told us of its end.
    pub fn end_turns(&self) -> Vec<TurnResult> {
        let open: Vec<u32> = self.state.lock().open_tasks.keys().copied().collect();
        open.into_iter().filter_map(|task| self.end_turn_if(task, OpenTask::is_unlogged)).collect()
    }

    fn end_turn_if(&self, task: u32, is_due: fn(&OpenTask) -> bool) -> Option<TurnResult> {
        let result = {
            let RunState { run, open_tasks, .. } = &mut *self.state.lock();
            let open = open_tasks.get_mut(&task).filter(|open| is_due(open))?;
            open.logged_verdict = Some(open.verdict());
            TurnResult::new(run, &open.record, open.ids.clone(), &open.totals)
        };
        if let Some(log) = &self.turn_log {
            log.append(&result);
            self.notice_fault_of(log);
        }
        Some(result)
    }

    /// Waits briefly for the turn log to be written, and keeps a notice if turns are missing from it.
    pub async fn finish_turn_log(&self) {
        if let Some(log) = &self.turn_log {
            log.finish().await;
            self.notice_fault_of(log);
        }
    }

    fn notice_fault_of(&self, log: &TurnLog) {
        if let Some(notice) = log.take_notice() {
            self.notice(notice);
        }
    }

    /// The TUI's footer for a running task, or `None` if the task is not open.
    pub fn footer_line(&self, progress: &Progress) -> Option<String> {
        let state = self.state.lock();
        let task_totals = &state.open_tasks.get(&progress.task)?.totals;
        let now = Timestamp::now();
        let shortfall = state.pace.shortfall(now).map(|shortfall| quota::running_out(&shortfall, now));
        Some(footer::line(progress, task_totals, state.totals.settled_sum().cost, state.run.sign_in, shortfall))
    }

    /// The run so far, for its conclusion.
    pub fn overview(&self) -> Overview {
        let state = self.state.lock();
        let mut verdicts = state.closed_tasks.clone();
        for (number, open) in &state.open_tasks {
            verdicts.add(*number, &open.record, &open.last_lines);
        }
        let last_task = state.last_task.as_ref().map(|(_, task)| task.clone());
        Overview { run: state.run.clone(), totals: state.totals.clone(), verdicts, last_task }
    }

    /// Every record of the run, or `None` unless the recorder was started with `keeps_all_records`.
    pub fn whole_run(&self) -> Option<Run> {
        let state = self.state.lock();
        Some(Run { record: state.run.clone(), ..state.all_records.clone()? })
    }

    /// Waits for a limited time until every record is stored. It is an error if any record is not stored by then.
    pub async fn finish(&self) -> Result<()> {
        self.writer.finish().await
    }
}

impl OpenTask {
    fn new(record: TaskRecord, totals: Totals) -> Self {
        Self {
            record,
            totals,
            last_lines: LastLines::default(),
            notices: Vec::new(),
            shown_notices: 0,
            ids: None,
            logged_verdict: None,
        }
    }

    fn verdict(&self) -> (Verdict, Option<Unverified>) {
        (self.record.verdict, self.record.unverified)
    }

    /// Whether the task's present verdict has yet to be logged.
    fn is_unlogged(&self) -> bool {
        self.logged_verdict != Some(self.verdict())
    }
}

impl RunState {
    fn add(&mut self, record: &RecordUpdate) {
        match record {
            RecordUpdate::Task(number, task) => self.update_task(*number, task),
            RecordUpdate::TaskClosed(number) => {
                if let Some(closed) = self.open_tasks.remove(number) {
                    self.closed_tasks.add(*number, &closed.record, &closed.last_lines);
                }
            }
            RecordUpdate::Call(_, call) => {
                self.pace.follow(call.sent_at(), &call.quota);
                self.count(call.task, |totals| totals.add_call(call));
            }
            RecordUpdate::JevAsked(_, question) => self.count(question.task, Totals::begin_question),
            RecordUpdate::JevAnswered(_, answer) => self.count(answer.task, |totals| totals.settle_question(answer)),
            RecordUpdate::JevUsed(..) => {}
        }
        if let Some(all_records) = &mut self.all_records {
            all_records.add(record.clone());
        }
    }

    fn update_task(&mut self, number: u32, task: &TaskRecord) {
        if let Some(open) = self.open_tasks.get_mut(&number) {
            open.record.clone_from(task);
        } else {
            // Calls that came before the run's first task count toward that task.
            let totals = if self.last_task.is_none() { self.totals.clone() } else { Totals::default() };
            self.open_tasks.insert(number, OpenTask::new(task.clone(), totals));
        }
        if self.last_task.as_ref().is_none_or(|(last, _)| *last <= number) {
            self.last_task = Some((number, task.clone()));
        }
    }

    /// Applies `add` to the run's totals, and to the task's if the task is open.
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
