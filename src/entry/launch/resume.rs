//! The command that goes on with a run's thread. The one that Codex suggests would leave routing.

use crate::codex::launch::arguments::{Interface, Invocation};
use crate::entry::flags::RunFlags;
use crate::entry::plan::Plan;
use crate::platform::system;
use crate::platform::text::joined;
use crate::session::Session;
use crate::terms::{Effort, Pair, secrets};

pub async fn command(session: &Session, interface: Interface, flags: &RunFlags) -> Option<String> {
    let subcommand = match interface {
        Interface::Tui => "resume",
        Interface::Exec => "exec resume",
        Interface::Review | Interface::AppServer => return None,
    };
    // Pasting the line must not start routing a thread that the user kept from it.
    let restraint = match flags {
        RunFlags { off: true, .. } => " --off",
        RunFlags { shadow: true, .. } => " --shadow",
        _ => "",
    };
    Some(format!("route-codex{restraint} {subcommand} {}", session.thread_to_resume().await?))
}

/// Codex's flags for the strongest pair that a task of this run could be given.
pub fn stronger_model(plan: &Plan) -> Option<String> {
    let pair = plan.menu.frontier.as_ref().unwrap_or(&plan.menu.root);
    let pair = Pair::new(&pair.model, pair.effort.clone().max(Effort::High));
    system::command_line(["-m", &plan.admission().short_name(&pair)]).ok()
}

/// The same thread, which knows the request and the failure, held to the same checks and with the same rights.
pub fn retry(resume: &str, stronger_model: &str, flags: &RunFlags, invocation: &Invocation) -> String {
    let checks = flags.verify.iter().filter_map(|check| system::command_line(["--verify", check]).ok());
    let sandbox = [(flags.verify_network, "--verify-network"), (flags.verify_unsandboxed, "--verify-unsandboxed")];
    let sandbox = sandbox.into_iter().filter(|(is_given, _)| *is_given).map(|(_, flag)| flag.to_owned());
    let ours = joined(["route-codex".into(), "--require-pass".into()].into_iter().chain(checks).chain(sandbox), " ");
    let ours = flags.max_usd.map_or(ours.clone(), |cap| format!("{ours} --max-usd {}", cap.exact()));
    // The line is printed, perhaps into a CI job's log.
    let theirs: Vec<_> = invocation.lasting_flags.iter().map(|word| secrets::redacted(word)).collect();
    let theirs = system::command_line(theirs.iter().map(String::as_str).chain(["resume"])).unwrap_or("resume".into());
    format!(
        "{} {stronger_model} \"Try again\"",
        resume.replacen("resume", &theirs, 1).replacen("route-codex", &ours, 1)
    )
}
