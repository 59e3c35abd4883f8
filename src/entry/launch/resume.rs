//! Writes the commands that continue a run's thread, for the conclusion. The command that Codex itself suggests would
//! leave routing.

use crate::codex::launch::arguments::{Interface, Invocation};
use crate::entry::flags::RunFlags;
use crate::entry::plan::Plan;
use crate::platform::system;
use crate::session::Session;
use crate::terms::{Effort, Pair, secrets};

/// The command that resumes this run's thread through route-codex. `None` if there is no thread to resume.
pub async fn command(session: &Session, interface: Interface, flags: &RunFlags) -> Option<String> {
    let subcommand = match interface {
        Interface::Tui => "resume",
        Interface::Exec => "exec resume",
        Interface::Review | Interface::AppServer => return None,
    };
    // Pasting the line must not start routing a thread that the user kept from it.
    let unrouted_flag = match flags {
        RunFlags { off: true, .. } => " --off",
        RunFlags { shadow: true, .. } => " --shadow",
        _ => "",
    };
    Some(format!("route-codex{unrouted_flag} {subcommand} {}", session.thread_to_resume().await?))
}

/// Codex's `-m` flag for the strongest pair that a task of this run could be given, at high effort or more.
pub fn stronger_model(plan: &Plan) -> Option<String> {
    let pair = plan.menu.frontier.as_ref().unwrap_or(&plan.menu.takeover);
    let pair = Pair::new(&pair.model, pair.effort.clone().max(Effort::High));
    system::command_line(["-m", &plan.admission().short_name(&pair)]).ok()
}

/// The command that tries a failed task again on a stronger model, made from the results of [`command`] and
/// [`stronger_model`]. It resumes the same thread, which knows the request and the failure, with the same checks and
/// the same rights.
pub fn retry(resume: &str, stronger_model: &str, flags: &RunFlags, invocation: &Invocation) -> String {
    let mut ours = vec!["route-codex --require-pass".to_owned()];
    ours.extend(flags.verify.iter().filter_map(|check| system::command_line(["--verify", check]).ok()));
    if flags.verify_network {
        ours.push("--verify-network".into());
    }
    if flags.verify_unsandboxed {
        ours.push("--verify-unsandboxed".into());
    }
    if let Some(cap) = flags.max_usd {
        ours.push(format!("--max-usd {}", cap.exact()));
    }
    let ours = ours.join(" ");
    // Codex's flags are redacted, because the line may be printed into a CI job's log.
    let theirs: Vec<_> = invocation.lasting_flags.iter().map(|word| secrets::redacted(word)).collect();
    let theirs = system::command_line(theirs.iter().map(String::as_str).chain(["resume"])).unwrap_or("resume".into());
    // Our flags go after the word `route-codex` in the resuming command, and Codex's before the word `resume`.
    let with_flags = resume.replacen("resume", &theirs, 1).replacen("route-codex", &ours, 1);
    format!("{with_flags} {stronger_model} \"Try again\"")
}
