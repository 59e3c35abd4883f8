//! Sets up the debug log, which goes to the file that `ROUTE_CODEX_LOG` names. Nothing is ever logged to the terminal,
//! because Codex's TUI may be drawing on it.

use std::sync::Mutex;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::platform::{console, files};

/// Starts logging, if `ROUTE_CODEX_LOG` is set. A file that cannot be opened is reported, and the program goes on
/// without a log.
pub fn start() {
    let Some(path) = std::env::var_os("ROUTE_CODEX_LOG").filter(|path| !path.is_empty()) else {
        return;
    };
    match files::append_private(path.as_ref()) {
        // The filter admits only our own events, because a library's could hold a URL or a header.
        Ok(file) => tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_writer(Mutex::new(file)).log_internal_errors(false))
            .with(Targets::new().with_target("route_codex", Level::DEBUG))
            .init(),
        Err(error) => console::say(format!("cannot write the log to {}: {error}", path.display())),
    }
}

/// Sends panics to the log and not to the terminal, for the time that Codex has it. Only a panic's location is logged,
/// because its message could quote a prompt.
pub fn quiet_panics() {
    std::panic::set_hook(Box::new(|panic| tracing::error!(at = panic.location().map(ToString::to_string), "panic")));
}
