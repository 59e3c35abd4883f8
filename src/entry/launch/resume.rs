//! The command that goes on with a run's thread. The one that Codex suggests would leave routing.

use crate::codex::launch::arguments::Interface;
use crate::entry::cli::RunFlags;
use crate::session::Session;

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
