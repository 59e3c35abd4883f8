//! Finishes a routed run once Codex has exited: the exit code, the records, the report and the conclusion.
//!
//! Signals are caught by now, so none ends the process by itself. Every step that could wait, even a write to a pipe
//! that nobody reads, therefore goes through [`Signals`], which cuts it short once one has come.

use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use super::prepare::Launch;
use super::{calling_program, resume};
use crate::codex::launch::arguments::{Interface, Invocation};
use crate::entry::config::Config;
use crate::entry::exit::NOT_VERIFIED;
use crate::entry::flags::RunFlags;
use crate::entry::plan::Plan;
use crate::entry::shadow;
use crate::ledger::cap::Cap;
use crate::ledger::proof::ProofSubject;
use crate::ledger::recorder::Recorder;
use crate::ledger::records::RunRecord;
use crate::ledger::store::Store;
use crate::ledger::totals::Overview;
use crate::platform::foreground::{self, Signals};
use crate::platform::home::Home;
use crate::platform::trace::OrLog;
use crate::platform::{blocking, console};
use crate::report::render::conclusion::{NextSteps, conclusion};
use crate::session::NO_CALL_SEEN;
use crate::terms::Unverified;
use crate::terms::{AccountDigest, RunId};

/// How long the last checkpoint may still take after a signal. It is generous, because a user who presses Ctrl-C twice
/// is the likeliest to want an undo.
const CHECKPOINT_GRACE: Duration = Duration::from_secs(20);

/// What the end of a run needs to know from the launch's [`Plan`]. It is copied out before Codex starts, because a long
/// run replaces its plan.
pub struct Finish {
    home: Home,
    flags: RunFlags,
    invocation: Invocation,
    proof_subject: ProofSubject,
    account: Option<AccountDigest>,
    /// Whether nothing known at the launch would keep Codex from running our Stop hook.
    hook_should_run: bool,
    /// Whether each turn's result is to follow Codex's JSON events on stdout.
    prints_turns: bool,
    /// The `-m` flag to suggest for another try after a FAIL.
    stronger_model: Option<String>,
}

impl Finish {
    pub fn new(plan: &Plan, flags: RunFlags) -> Self {
        Self {
            home: plan.preferences.home.clone(),
            flags,
            invocation: plan.invocation.clone(),
            proof_subject: plan.proof_subject(),
            account: plan.discovery.account.clone(),
            hook_should_run: plan.obstacles().blocking_verification().is_none(),
            prints_turns: calling_program::wants_exec_events(plan),
            stronger_model: resume::stronger_model(plan),
        }
    }

    /// Finishes the run whose Codex has exited with `status`, and returns the exit code.
    pub async fn run(self, launch: &mut Launch, status: ExitStatus, signals: &mut Signals) -> u8 {
        signals.with_short_grace(launch.wind_down()).await;
        let recorder = &launch.session.recorder;
        if signals.with_grace(CHECKPOINT_GRACE, launch.session.close()).await.is_none() {
            recorder.notice("the last task cannot be undone: a signal came, and its checkpoint took too long");
        }
        let code = self.settle_exit_code(launch, status);
        self.record_end(recorder, code);
        let not_saved = self.save(recorder, signals).await;
        let mut overview = recorder.overview();
        overview.run.notices.extend(not_saved);
        if let Some(file) = &self.flags.report_json {
            let not_written = self.write_report(file, overview.run.clone(), recorder, signals).await;
            overview.run.notices.extend(not_written);
        }
        self.conclude(launch, overview, code, signals).await;
        code
    }

    /// Chooses the exit code, and leaves a notice if a successful run seems to have bypassed our proxy or hook.
    ///
    /// Codex can end an `exec` in error because of our correction, as when its compaction fails. The answer from
    /// before the correction is then delivered here, and the failure does not count.
    fn settle_exit_code(&self, launch: &Launch, status: ExitStatus) -> u8 {
        let (session, interface) = (&launch.session, self.invocation.interface);
        let recorder = &session.recorder;
        let mut code =
            if session.stopped_by_cap.is_cancelled() { Cap::EXIT_CODE } else { foreground::exit_code(status) };
        let rescued = session.rescued_answer.lock().take();
        if let (Some(answer), Interface::Exec, 1) = (rescued, interface, code) {
            match calling_program::deliver_answer(&answer, &self.invocation) {
                Ok(()) => code = 0,
                Err(error) => recorder.notice(format!("{error:#}")),
            }
        }
        if code != 0 {
            return code;
        }
        if interface.is_batch() && !session.saw_a_call() {
            recorder.notice(NO_CALL_SEEN);
        }
        let last_task = recorder.overview().last_task;
        let hook_did_not_run =
            last_task.as_ref().is_some_and(|task| task.unverified == Some(Unverified::HookDidNotRun));
        if self.hook_should_run && hook_did_not_run {
            recorder.notice(
                "our Stop hook may have been replaced by a wrapper; move that wrapper's hook into Codex's config.toml",
            );
        }
        if launch.verification.falls_short(last_task.as_ref()) { NOT_VERIFIED } else { 0 }
    }

    /// Completes the run's record. If the run switched models, that is also noted for later runs with this setup.
    fn record_end(&self, recorder: &Recorder, code: u8) {
        let has_switched = recorder.overview().totals.has_switched_models;
        if has_switched {
            self.proof_subject
                .note_a_switch(&self.home, self.account.as_ref())
                .or_log("cannot note that switching works");
        }
        recorder.update_run(|run| {
            run.has_switched |= has_switched;
            run.ended_at = Some(jiff::Timestamp::now());
            run.exit_code = Some(code);
        });
    }

    /// Gives out the last turns' results, and waits for the store. Returns a notice if the run may not be saved.
    async fn save(&self, recorder: &Recorder, signals: &mut Signals) -> Option<String> {
        let last_turns = recorder.end_turns();
        if self.prints_turns {
            let print = move || calling_program::print_events(&last_turns).or_log("cannot print the turns' events");
            signals.with_short_grace(blocking::call(print)).await;
        }
        signals.with_short_grace(recorder.finish_turn_log()).await;
        match signals.with_short_grace(recorder.finish()).await {
            Some(saved) => saved.err().map(|error| format!("this run was not saved: {error:#}")),
            None => Some("the end of this run may not be saved: a signal came while the store was busy".into()),
        }
    }

    /// Writes the file of `--report-json`. Returns a notice if it was not written.
    async fn write_report(
        &self,
        file: &Path,
        run: RunRecord,
        recorder: &Recorder,
        signals: &mut Signals,
    ) -> Option<String> {
        let (path, kept, store) = (file.to_owned(), recorder.whole_run(), self.home.store_file());
        let write = move || calling_program::write_report(&path, run, kept, &store);
        match signals.with_short_grace(blocking::call(write)).await.flatten() {
            Some(written) => written.err().map(|error| format!("{error:#}")),
            None => Some(format!("a signal came before {} was written", file.display())),
        }
    }

    /// Prints the conclusion on stderr, with the commands that the user may want next.
    async fn conclude(self, launch: &Launch, mut overview: Overview, code: u8, signals: &mut Signals) {
        let Self { home, flags, invocation, stronger_model, .. } = self;
        let (session, interface) = (&launch.session, invocation.interface);
        let resume = signals.with_short_grace(resume::command(session, interface, &flags)).await.flatten();
        overview.run.notices.retain(|notice| !session.recorder.was_said(notice));
        let retry = match (&resume, stronger_model) {
            (Some(resume), Some(stronger)) => Some(resume::retry(resume, &stronger, &flags, &invocation)),
            _ => None,
        };
        let next = NextSteps {
            shadow: None,
            retry,
            resume,
            can_undo: launch.wiring.keeps_checkpoints(),
            seems_a_success: code == 0 && interface.is_batch(),
        };
        signals.with_short_grace(blocking::call(move || print_conclusion(&home, &overview, next))).await;
    }
}

/// Prints the conclusion. A run with no task has nothing to conclude, and gets only its notices and the command that
/// resumes it.
fn print_conclusion(home: &Home, overview: &Overview, mut next: NextSteps) {
    if overview.last_task.is_none() {
        let resume = next.resume.map(|command| format!("to continue through route-codex, run: {command}"));
        overview.run.notices.iter().chain(&resume).for_each(console::say);
        return;
    }
    if overview.totals.was_in_shadow() {
        next.shadow = shadow_answer(home, &overview.run.id);
    }
    console::err(format_args!("\n{}", conclusion(overview, &next)));
}

/// The sentence on what Jev's choices would have cost in a run under `--shadow`. The run is read back from the store,
/// since only running totals stay in memory.
fn shadow_answer(home: &Home, run_id: &RunId) -> Option<String> {
    let store = Store::open(&home.store_file()).or_log("cannot open the records")?;
    let run = store.by_prefix(run_id.as_str()).or_log("cannot read the run back")?;
    // The config's error is left out of the log, because it can quote a value from the file.
    let config = Config::load(home).map_err(|_| "it has an error").or_log("cannot read the config again")?;
    Some(shadow::answer(&config, |tasks| tasks.add(run.into()))?.sentence())
}
