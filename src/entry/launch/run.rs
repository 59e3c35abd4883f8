//! The main job: one run of Codex, through the proxy if at all possible.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::prepare::Launch;
use super::refresh::Refresher;
use super::{app_server, programs, resume};
use crate::codex::launch::arguments::{Direct, Interface, Invocation};
use crate::codex::launch::program::Program;
use crate::entry::config::{Config, Misconfigured};
use crate::entry::flags::{RunFlags, is_ours};
use crate::entry::plan::{Plan, Preferences};
use crate::entry::{logging, shadow, variables};
use crate::jev::route::Provider;
use crate::ledger::cap::Cap;
use crate::ledger::store::Store;
use crate::platform::foreground::{self, Signals};
use crate::platform::home::Home;
use crate::platform::trace::OrLog;
use crate::platform::{blocking, console, files};
use crate::report::render::conclusion::{NextSteps, conclusion};
use crate::routing::obstacle::Obstacle;
use crate::session::NO_CALL_SEEN;
use crate::terms::{SignIn, Unverified};

/// Codex succeeded, but not the verification that the user asked for.
const NOT_VERIFIED: u8 = 3;
/// How long a checkpoint may still take after a signal. Whoever presses Ctrl-C twice is the likeliest to want an undo.
const CHECKPOINT_GRACE: Duration = Duration::from_secs(20);

pub async fn codex(given: RunFlags, arguments: Vec<OsString>) -> Result<u8> {
    let invocation = Invocation::read(&arguments);
    // A variable is set for many commands, and has nothing to say to one such as `login`.
    let flags = match invocation {
        Err(Direct::NothingToRoute) => given.clone(),
        _ => variables::complete(given.clone())?,
    };
    // If this run leaves no report, a script must not find the last one's in its place.
    if let Some(earlier) =
        flags.report_json.as_ref().filter(|file| file.symlink_metadata().is_ok_and(|file| file.is_file()))
    {
        let _ = files::write_output(earlier, "");
    }
    let mut program = Program::locate_for(&arguments).await?;
    program.withheld.push(Provider::TypeSafe.key_variable().into());
    let is_capped = flags.max_usd.is_some() && !matches!(invocation, Err(Direct::NothingToRoute));
    if is_capped && !invocation.as_ref().is_ok_and(|invocation| invocation.interface.is_batch()) {
        return Err(cannot_cap(anyhow!("it is for `exec` and `review`, with flags that route-codex knows")));
    }
    let why_direct = match invocation {
        Err(Direct::NothingToRoute | Direct::Elsewhere) => None,
        Err(Direct::UnknownFlag(flag)) if is_ours(&flag) => {
            console::say(format!("{flag} is a flag of route-codex, so it has to come first: route-codex {flag} ..."));
            None
        }
        Err(Direct::UnknownFlag(flag)) => Some(anyhow!("the flag {flag} is not one that route-codex knows")),
        Ok(invocation) => {
            match prepare(Preferences::load(flags.clone(), &program, &invocation)?, &program, invocation).await {
                Ok(Some((plan, launch))) => return routed(plan, flags, launch).await,
                Ok(None) => return direct(&given, &program, &arguments).await,
                Err(error) if error.is::<Misconfigured>() => return Err(error),
                Err(error) if is_capped => return Err(cannot_cap(error)),
                Err(error) => Some(error),
            }
        }
    };
    if let Some(why) = why_direct {
        console::say(format!("running Codex directly, unrouted and unrecorded: {why:#}"));
    }
    direct(&flags, &program, &arguments).await
}

fn cannot_cap(why: anyhow::Error) -> anyhow::Error {
    Misconfigured(why.context("nothing was run, because --max-usd could not be kept")).into()
}

/// `None` for a subcommand of Codex that is newer than our list of them.
async fn prepare(
    preferences: Preferences,
    program: &Program,
    invocation: Invocation,
) -> Result<Option<(Plan, Launch)>> {
    let plan = Plan::discover(preferences, program.clone(), invocation).await?;
    if plan
        .invocation
        .first_word
        .as_ref()
        .is_some_and(|word| plan.discovery.subcommands.iter().any(|name| word == name.as_str()))
    {
        return Ok(None);
    }
    ensure!(!plan.discovery.url_is_managed, Obstacle::ManagedUrl);
    let follows_sign_in = plan.invocation.interface == Interface::AppServer;
    if plan.discovery.sign_in == SignIn::Nobody && plan.discovery.upstream.is_the_public_api() && !follows_sign_in {
        bail!(
            "Codex is not signed in, so where its calls will go is not yet known; the run after you sign in is routed"
        );
    }
    if plan.preferences.flags.max_usd.is_some() {
        plan.ensure_costs_are_known(&[])?;
    }
    let launch = Launch::prepare(&plan).await?;
    Ok(Some((plan, launch)))
}

async fn direct(flags: &RunFlags, program: &Program, arguments: &[OsString]) -> Result<u8> {
    let mut command = program.command();
    command.args(arguments);
    if !flags.demands_verification() {
        let ended = foreground::hand_over(&mut command).await;
        return ended.with_context(|| format!("cannot run {}", program.binary.path.display()));
    }
    let code =
        foreground::exit_code(foreground::run(&mut command, &mut Signals::catch()?, std::future::pending()).await?);
    console::say("nothing was verified, because Codex did not run through the proxy");
    Ok(if code == 0 { NOT_VERIFIED } else { code })
}

async fn routed(plan: Plan, flags: RunFlags, mut launch: Launch) -> Result<u8> {
    let interface = plan.invocation.interface;
    if interface != Interface::Review && launch.wiring.trial.is_none() && !plan.preferences.flags.off {
        console::say(plan.announcement());
    }
    logging::quiet_panics();
    let session = launch.session.clone();
    programs::tell_of_a_named_model(&plan, &session.recorder);
    let hook_should_run = plan.obstacles().to_checking().is_none();
    let prints_turns = programs::wants_exec_events(&plan);
    let home = plan.preferences.home.clone();
    let store = home.store_file();
    let stronger = resume::stronger_model(&plan);
    let (invocation, subject, account) = (plan.invocation.clone(), plan.subject(), plan.discovery.account.clone());
    let mut signals = Signals::catch()?;
    let status = match interface {
        Interface::AppServer => {
            app_server::serve(&mut launch, Refresher::new(plan, flags.clone()), flags.turn_events, &mut signals).await?
        }
        Interface::Tui => tokio::select! {
            biased;
            never = Refresher::new(plan, flags.clone()).before_each_turn(&session, &launch.wiring) => match never {},
            status = foreground::run(&mut launch.command, &mut signals, session.wants_an_interrupt()) => status?,
        },
        _ => foreground::run(&mut launch.command, &mut signals, session.wants_an_interrupt()).await?,
    };
    signals.unless_hurried(launch.wind_down()).await;
    if signals.with_grace(CHECKPOINT_GRACE, session.close()).await.is_none() {
        session.recorder.notice("the last task cannot be undone: a signal came, and its checkpoint took too long");
    }

    let mut code = if session.stopped_by_cap.is_cancelled() { Cap::EXIT_CODE } else { foreground::exit_code(status) };
    let rescued = session.rescued_answer.lock().take();
    if let (Some(answer), Interface::Exec, 1) = (rescued, interface, code) {
        match programs::deliver_answer(&answer, &invocation) {
            Ok(()) => code = 0,
            Err(error) => session.recorder.notice(format!("{error:#}")),
        }
    }
    if code == 0 && interface.is_batch() && !session.saw_a_call() {
        session.recorder.notice(NO_CALL_SEEN);
    }
    let recorder = &session.recorder;
    let last_task = recorder.overview().last_task;
    if code == 0
        && hook_should_run
        && last_task.as_ref().is_some_and(|task| task.unverified == Some(Unverified::HookDidNotRun))
    {
        recorder.notice(
            "our Stop hook may have been replaced by a wrapper; move that wrapper's hook into Codex's config.toml",
        );
    }
    if code == 0 && launch.verification.falls_short(last_task.as_ref()) {
        code = NOT_VERIFIED;
    }
    let has_switched = recorder.overview().totals.has_switched_models;
    if has_switched {
        subject.note_a_switch(&home, account.as_ref()).or_log("cannot note that switching works");
    }
    recorder.update_run(|run| {
        run.has_switched |= has_switched;
        run.ended_at = Some(jiff::Timestamp::now());
        run.exit_code = Some(code);
    });
    let last_turns = recorder.end_turns();
    if prints_turns {
        signals.unless_hurried(blocking::call(move || programs::print_events(&last_turns))).await;
    }
    signals.unless_hurried(recorder.finish_turn_log()).await;
    let saved = signals.unless_hurried(recorder.finish()).await;
    let mut overview = recorder.overview();
    overview.run.notices.extend(match saved {
        Some(saved) => saved.err().map(|error| format!("this run was not saved: {error:#}")),
        None => Some("the end of this run may not be saved: a signal came while the store was busy".into()),
    });
    if let Some(file) = &flags.report_json {
        let (path, run, kept) = (file.clone(), overview.run.clone(), recorder.whole_run());
        // This file, like stderr, may be a pipe that nobody reads.
        let write = move || programs::write_report(&path, run, kept, &store);
        let written = signals.unless_hurried(blocking::call(write)).await;
        overview.run.notices.extend(match written.flatten() {
            Some(written) => written.err().map(|error| format!("{error:#}")),
            None => Some(format!("a signal came before {} was written", file.display())),
        });
    }
    let resume = signals.unless_hurried(resume::command(&session, interface, &flags)).await.flatten();
    overview.run.notices.retain(|notice| !recorder.was_said(notice));
    let mut next = NextSteps {
        shadow: None,
        retry: resume
            .as_ref()
            .zip(stronger)
            .map(|(resume, stronger)| resume::retry(resume, &stronger, &flags, &invocation)),
        resume: resume.clone(),
        can_undo: launch.wiring.keeps_checkpoints(),
        seems_a_success: code == 0 && interface.is_batch(),
    };
    let conclude = move || match overview.last_task {
        Some(_) => {
            if overview.totals.was_in_shadow() {
                next.shadow = shadow_answer(&home, &overview.run.id);
            }
            console::err(format_args!("\n{}", conclusion(&overview, &next)));
        }
        None => {
            let resume = resume.map(|command| format!("to continue through route-codex, run: {command}"));
            overview.run.notices.iter().chain(&resume).for_each(console::say);
        }
    };
    signals.unless_hurried(blocking::call(conclude)).await;
    Ok(code)
}

/// Read back from the store, since only running totals stay in memory.
fn shadow_answer(home: &Home, run: &str) -> Option<String> {
    let run = Store::open(&home.store_file()).ok()?.by_prefix(run).ok()?;
    Some(shadow::answer(&Config::load(home).ok()?, |shadows| shadows.add(run.into()))?.sentence())
}
