//! `off`, `on`, `pin` and `unpin` steer sessions that are already running. Each writes or removes a file that a session
//! looks for before its next call.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use crate::platform::environment::Environment;
use crate::platform::home::Home;
use crate::platform::text::printable;
use crate::platform::{console, files};
use crate::routing::mandate::Pin;
use crate::routing::pairs::Admission;
use crate::session::switches::{PinnableModels, RUN_VARIABLE, leave_pin};
use crate::terms::{Effort, Pair};

/// Runs `off`, which holds for all of this user's runs until `on`.
pub fn switch_off(home: &Home) -> Result<()> {
    files::write_private(&home.off_switch(), "")
        .context("routing is still on; --off and ROUTE_CODEX_OFF=1 need no file")?;
    console::out("Routing is off, also in running sessions from their next call.\n`route-codex on` resumes it.\n")
}

/// Runs `on`.
pub fn switch_on(home: &Home) -> Result<()> {
    files::remove(&home.off_switch())?;
    console::out("Routing is on, except in runs started with --off or ROUTE_CODEX_OFF.\n")
}

/// Runs `pin`, which holds the TUI session that it is typed in on one pair. With no pair that is the host, and a pair
/// with no effort takes the host's.
pub fn pin(home: &Home, wanted: Option<Pair>) -> Result<()> {
    let (folder, PinnableModels { host, catalog }) = this_run(home)?;
    let admit = |wanted: Pair| {
        let effort = if wanted.effort == Effort::Unstated { host.effort.clone() } else { wanted.effort };
        let pair = Pair::new(wanted.model, effort);
        Admission::at_start(&catalog, &host).admit(&pair).map_err(|why| anyhow!("{pair} cannot be pinned: {why}"))
    };
    let pair = wanted.map(admit).transpose()?;
    leave_pin(&folder, &pair.clone().map_or(Pin::Host, Pin::Pair))?;
    let name = pair.map_or("the model that Codex shows".into(), |pair| printable(&pair.to_string()));
    console::out(format!("This run is pinned to {name}. `!route-codex unpin` resumes routing.\n"))
}

/// Runs `unpin`.
pub fn unpin(home: &Home) -> Result<()> {
    let (folder, _) = this_run(home)?;
    leave_pin(&folder, &Pin::Released)?;
    console::out("This run is routed again.\n")
}

/// The scratch folder of the TUI session that this command was typed in, and the models that the session left there.
fn this_run(home: &Home) -> Result<(PathBuf, PinnableModels)> {
    let id = Environment::default().get(RUN_VARIABLE);
    let id = id.context(
        "this works inside a route-codex TUI session, typed after a `!`; elsewhere, -m MODEL holds a run on one model",
    )?;
    let folder = home.scratch_of(&id);
    Ok((folder.clone(), PinnableModels::read(&folder)?))
}
