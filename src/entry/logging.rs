//! `ROUTE_CODEX_LOG`. Nothing is ever logged to the terminal, which may be the TUI's.

use std::sync::Mutex;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::platform::{console, files};

pub fn start() {
    let Some(path) = std::env::var_os("ROUTE_CODEX_LOG").filter(|path| !path.is_empty()) else {
        return;
    };
    match files::append_private(path.as_ref()) {
        // Our own events only: a library's could hold a URL or a header.
        Ok(file) => tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_writer(Mutex::new(file)).log_internal_errors(false))
            .with(Targets::new().with_target("route_codex", Level::DEBUG))
            .init(),
        Err(error) => console::say(format!("cannot write the log to {}: {error}", path.display())),
    }
}

/// While Codex has the terminal, a panic is logged by its place. Its message could quote a prompt.
pub fn quiet_panics() {
    std::panic::set_hook(Box::new(|panic| tracing::error!(at = panic.location().map(ToString::to_string), "panic")));
}
