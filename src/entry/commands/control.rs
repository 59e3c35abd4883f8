//! `off`, `on`, `pin` and `unpin`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use crate::platform::environment::Environment;
use crate::platform::home::Home;
use crate::platform::text::printable;
use crate::platform::{console, files};
use crate::routing::mandate::Pin;
use crate::routing::pairs::Admission;
use crate::session::switches::{Models, RUN_VARIABLE, leave_pin};
use crate::terms::{Effort, Pair};

pub fn switch_off(home: &Home) -> Result<()> {
    files::write_private(&home.off_switch(), "")
        .context("routing is still on; --off and ROUTE_CODEX_OFF=1 need no file")?;
    console::out("Routing is off, also in running sessions from their next call.\n`route-codex on` resumes it.\n")
}

pub fn switch_on(home: &Home) -> Result<()> {
    files::remove(&home.off_switch())?;
    console::out("Routing is on, except in runs started with --off or ROUTE_CODEX_OFF.\n")
}

pub fn pin(home: &Home, wanted: Option<Pair>) -> Result<()> {
    let (folder, Models { host, catalog }) = this_run(home)?;
    let admission = Admission::at_start(&catalog, &host);
    let pair = wanted
        .map(|pair| if pair.effort == Effort::Unstated { Pair::new(pair.model, host.effort.clone()) } else { pair })
        .map(|pair| admission.admit(&pair).map_err(|why| anyhow!("{pair} cannot be pinned: {why}")))
        .transpose()?;
    leave_pin(&folder, &pair.clone().map_or(Pin::Host, Pin::Pair))?;
    let name = pair.map_or("the model that Codex shows".into(), |pair| printable(&pair.to_string()));
    console::out(format!("This run is pinned to {name}. `!route-codex unpin` resumes routing.\n"))
}

pub fn unpin(home: &Home) -> Result<()> {
    leave_pin(&this_run(home)?.0, &Pin::Released)?;
    console::out("This run is routed again.\n")
}

fn this_run(home: &Home) -> Result<(PathBuf, Models)> {
    let id = Environment::default().get(RUN_VARIABLE);
    let id = id.context(
        "this works inside a route-codex TUI session, typed after a `!`; elsewhere, -m MODEL holds a run on one model",
    )?;
    let folder = home.scratch_of(&id);
    Ok((folder.clone(), Models::read(&folder)?))
}
