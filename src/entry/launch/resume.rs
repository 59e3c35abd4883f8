//! The command that goes on with a run's thread. The one that Codex suggests would leave routing.

use crate::codex::launch::arguments::Interface;
use crate::entry::flags::RunFlags;
use crate::entry::plan::Plan;
use crate::platform::system;
use crate::platform::text::joined;
use crate::session::Session;
use crate::terms::{Effort, Pair};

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

/// The same thread, which knows the request and the failure, held to the same checks.
pub fn retry(resume: &str, stronger_model: &str, flags: &RunFlags) -> String {
    let checks = flags.verify.iter().filter_map(|check| system::command_line(["--verify", check]).ok());
    let sandbox = [(flags.verify_network, "--verify-network"), (flags.verify_unsandboxed, "--verify-unsandboxed")];
    let sandbox = sandbox.into_iter().filter(|(is_given, _)| *is_given).map(|(_, flag)| flag.to_owned());
    let ours = joined(["route-codex".into(), "--require-pass".into()].into_iter().chain(checks).chain(sandbox), " ");
    format!("{} {stronger_model} \"Try again\"", resume.replacen("route-codex", &ours, 1))
}
