//! Runs `codex app-server` for an editor or a program, with our stdin and stdout relayed to its own.

use std::future::pending;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::FutureExt;

use super::prepare::Launch;
use super::refresh::Refresher;
use crate::platform::foreground::{self, Signals};
use crate::proxy::app_server::AppServerRelay;

/// How long we wait, after Codex has exited, for its last lines to be passed on. There is a limit because a process
/// that Codex left running may hold its stdout open.
const LAST_LINES_TIMEOUT: Duration = Duration::from_secs(5);

/// Starts the app-server, and relays its messages until it exits. With `turn_events`, each turn's result is added to
/// its output.
pub async fn serve(
    launch: &mut Launch,
    mut refresher: Refresher,
    turn_events: bool,
    signals: &mut Signals,
) -> Result<ExitStatus> {
    let Launch { command, session, wiring, .. } = launch;
    let mut codex = foreground::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
    let (to_codex, from_codex) =
        codex.child.stdin.take().zip(codex.child.stdout.take()).context("Codex has no pipes")?;
    let relay = AppServerRelay::new(session.clone(), turn_events);
    let refresh = async |sign_in_changed| refresher.refresh(session, wiring, sign_in_changed).await;
    // The end of either direction only closes its pipe, and Codex reacts to that as it would without us.
    let requests = relay.carry_requests(tokio::io::stdin(), to_codex, refresh);
    let replies = relay.carry_replies(from_codex, tokio::io::stdout()).map(drop).boxed_local().shared();
    // Only Codex's exit ends this wait. The replies are shared, so that the last of them can be awaited afterwards.
    let status = tokio::select! {
        status = foreground::wait(codex, signals, pending()) => status,
        never = futures_util::future::join(requests, replies.clone()).then(|_| pending()) => never,
    };
    signals.with_short_grace(tokio::time::timeout(LAST_LINES_TIMEOUT, replies)).await;
    status
}
