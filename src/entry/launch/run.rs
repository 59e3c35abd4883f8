//! Runs Codex, through the proxy if at all possible, and otherwise directly.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::finish::Finish;
use super::prepare::Launch;
use super::refresh::Refresher;
use super::wiring::program_without_jev_key;
use super::{app_server, calling_program};
use crate::codex::launch::arguments::{DirectReason, Interface, Invocation};
use crate::codex::launch::program::Program;
use crate::entry::exit::{Misconfigured, NOT_VERIFIED};
use crate::entry::flags::{RunFlags, is_our_flag};
use crate::entry::logging;
use crate::entry::plan::Plan;
use crate::entry::preferences::Preferences;
use crate::entry::variables::Variables;
use crate::jev::route::Provider;
use crate::platform::foreground::{self, Signals};
use crate::platform::trace::OrLog;
use crate::platform::{console, files};
use crate::routing::obstacle::Obstacle;
use crate::terms::SignIn;

/// Runs Codex with these arguments, and returns the exit code. `given` are our flags from the command line.
///
/// If the run cannot be routed, Codex runs directly, so that the user is never worse off than with plain Codex. Two
/// things stop the run instead: a `--max-usd` that could not be kept, and settings that are [`Misconfigured`] or that
/// [`Preferences::load`] cannot read.
pub async fn run_codex(given: RunFlags, arguments: Vec<OsString>) -> Result<u8> {
    let invocation = Invocation::read(&arguments);
    let has_nothing_to_route = matches!(invocation, Err(DirectReason::NothingToRoute));
    // A variable is set for many commands at once, so it is ignored for one that calls no model, such as `login`.
    let flags =
        if has_nothing_to_route { given.clone() } else { Variables::of_this_process().complete(given.clone())? };
    if let Some(file) = &flags.report_json {
        empty_earlier_report(file);
    }
    let mut program = Program::locate_for(&arguments).await?;
    // Any other variable that holds Jev's key may serve Codex too, which only its setup can tell.
    program.withheld.push(Provider::TypeSafe.key_variable().into());
    let is_capped = flags.max_usd.is_some() && !has_nothing_to_route;
    if is_capped && !invocation.as_ref().is_ok_and(|invocation| invocation.interface.is_batch()) {
        return Err(cannot_cap(anyhow!("it is for `exec` and `review`, with flags that route-codex knows")));
    }
    let why_direct = match invocation {
        Err(DirectReason::NothingToRoute | DirectReason::Elsewhere) => None,
        Err(DirectReason::UnknownFlag(flag)) if is_our_flag(&flag) => {
            console::say(format!("{flag} is a flag of route-codex, so it has to come first: route-codex {flag} ..."));
            None
        }
        Err(DirectReason::UnknownFlag(flag)) => Some(anyhow!("the flag {flag} is not one that route-codex knows")),
        Ok(invocation) => {
            let preferences = Preferences::load(flags.clone(), &program, &invocation)?;
            match prepare(preferences, &mut program, invocation).await {
                Ok(Some((plan, launch))) => return run_routed(plan, flags, launch).await,
                // The variables are ignored for a subcommand that we do not know, as for one that calls no model.
                Ok(None) => return run_directly(&given, &program, &arguments).await,
                Err(error) if error.is::<Misconfigured>() => return Err(error),
                Err(error) if is_capped => return Err(cannot_cap(error)),
                Err(error) => Some(error),
            }
        }
    };
    if let Some(why) = why_direct {
        console::say(format!("running Codex directly, unrouted and unrecorded: {why:#}"));
    }
    run_directly(&flags, &program, &arguments).await
}

/// Makes the plan and sets up the run, or says why it cannot be routed. Returns `None` if the first word turns out to
/// be a subcommand of Codex that is newer than our list of them.
///
/// As soon as Codex's setup shows which variables it needs, `program` loses the key for Jev unless that is among them,
/// so that a direct run is without it too.
async fn prepare(
    preferences: Preferences,
    program: &mut Program,
    invocation: Invocation,
) -> Result<Option<(Plan, Launch)>> {
    let plan = Plan::discover(preferences, program.clone(), invocation).await?;
    let (without_key, _) = program_without_jev_key(&plan);
    program.withheld.extend(without_key.withheld);
    if let Some(word) = &plan.invocation.first_word
        && plan.discovery.subcommands.iter().any(|name| word == name.as_str())
    {
        return Ok(None);
    }
    ensure!(!plan.discovery.url_is_managed, Obstacle::ManagedUrl);
    // An app-server can be signed in while it runs, and the refresher then learns where its calls go.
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

/// Runs Codex through the proxy until it exits, and finishes the run. Returns the exit code.
async fn run_routed(plan: Plan, flags: RunFlags, mut launch: Launch) -> Result<u8> {
    let interface = plan.invocation.interface;
    if interface != Interface::Review && launch.wiring.trial.is_none() && !plan.preferences.flags.off {
        console::say(plan.announcement());
    }
    logging::quiet_panics();
    let session = launch.session.clone();
    calling_program::tell_of_a_named_model(&plan, &session.recorder);
    let finish = Finish::new(&plan, flags.clone());
    let mut signals = Signals::catch()?;
    let status = match interface {
        Interface::AppServer => {
            let turn_events = flags.turn_events;
            app_server::serve(&mut launch, Refresher::new(plan, flags), turn_events, &mut signals).await?
        }
        Interface::Tui => tokio::select! {
            biased;
            never = Refresher::new(plan, flags).before_each_turn(&session, &launch.wiring) => match never {},
            status = foreground::run(&mut launch.command, &mut signals, session.wants_an_interrupt()) => status?,
        },
        Interface::Exec | Interface::Review => {
            foreground::run(&mut launch.command, &mut signals, session.wants_an_interrupt()).await?
        }
    };
    Ok(finish.run(&mut launch, status, &mut signals).await)
}

/// Runs Codex without the proxy. Codex takes our place, unless the user demands verification: then we wait for it, so
/// as to exit with 3 where it succeeds.
async fn run_directly(flags: &RunFlags, program: &Program, arguments: &[OsString]) -> Result<u8> {
    let mut command = program.command();
    command.args(arguments);
    if !flags.demands_verification() {
        let ended = foreground::hand_over(&mut command).await;
        return ended.with_context(|| format!("cannot run {}", program.binary.path.display()));
    }
    let status = foreground::run(&mut command, &mut Signals::catch()?, std::future::pending()).await?;
    let code = foreground::exit_code(status);
    console::say("nothing was verified, because Codex did not run through the proxy");
    Ok(if code == 0 { NOT_VERIFIED } else { code })
}

/// Empties the file of `--report-json`, so that if this run leaves no report, a script does not find the last one's in
/// its place. Anything but a regular file is left alone.
fn empty_earlier_report(file: &Path) {
    if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        files::write_output(file, "").or_log("cannot empty the earlier report");
    }
}

fn cannot_cap(why: anyhow::Error) -> anyhow::Error {
    Misconfigured(why.context("nothing was run, because --max-usd could not be kept")).into()
}
