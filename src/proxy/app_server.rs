//! Relays stdio between `codex app-server` and the editor or program that drives it, which is called the client.
//!
//! Every byte passes as it came. We note which threads the client opens, and add our own lines when its work is
//! checked.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

use crate::codex::rpc::{self, FromClient, FromCodex, OpenedThread, RequestId};
use crate::conversation::ClientThread;
use crate::session::Session;
use crate::terms::ThreadId;

/// What the user is shown when a verification begins.
const CHECKS_BEGIN: &str = "route-codex is checking the work.";

/// The relay between an app-server and its client. [`Self::carry_requests`] and [`Self::carry_replies`] run side by
/// side on one task, and share what it has learnt of the client.
pub struct AppServerRelay {
    session: Arc<Session>,
    /// The requests to open a thread that await their reply.
    opening: RefCell<HashMap<RequestId, OpenThreadRequest>>,
    /// Whether Codex has announced a change of sign-in since [`Self::carry_requests`] last called its `refresh`.
    sign_in_changed: Cell<bool>,
    /// Whether the client has saved a model as the default. A thread then gets that model without naming it.
    saved_a_model: Cell<bool>,
    /// Whether the client has asked for each turn's result as data.
    turn_events: bool,
    /// Whether the client takes `warning` notifications, which are how our lines reach the user.
    wants_warnings: Cell<bool>,
}

/// What a client's request to open a thread said. It is kept until the reply gives the thread's id.
struct OpenThreadRequest {
    names_a_model: bool,
    is_ephemeral: bool,
}

impl AppServerRelay {
    pub fn new(session: Arc<Session>, turn_events: bool) -> Self {
        Self {
            session,
            opening: RefCell::default(),
            sign_in_changed: Cell::new(false),
            saved_a_model: Cell::new(false),
            turn_events,
            wants_warnings: Cell::new(true),
        }
    }

    /// Passes the client's lines to Codex until the client closes its end. Before each thread and turn, `refresh` takes
    /// in any change of setup. Its argument says whether Codex has announced a change of sign-in.
    pub async fn carry_requests(
        &self,
        client: impl AsyncRead + Unpin,
        mut codex: impl AsyncWrite + Unpin,
        mut refresh: impl AsyncFnMut(bool),
    ) -> io::Result<()> {
        let mut client = BufReader::new(client);
        while let Some(line) = next_line(&mut client).await? {
            if let Some(message) = self.session.shielded(|| FromClient::parse(&line)).flatten() {
                refresh(self.sign_in_changed.take()).await;
                self.note_from_client(message);
            }
            codex.write_all(&line).await?;
        }
        Ok(())
    }

    /// Passes Codex's lines to the client, with ours between them, until Codex closes its end.
    pub async fn carry_replies(
        &self,
        codex: impl AsyncRead + Unpin,
        mut client: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let mut codex = BufReader::new(codex);
        let mut checks_began = self.session.checks_began.subscribe();
        loop {
            // We write whole lines only, so that ours never lands inside one of Codex's.
            tokio::select! {
                biased;
                _ = codex.fill_buf() => {}
                Ok(thread) = checks_began.recv() => {
                    client.write_all(self.warning(&thread, CHECKS_BEGIN).as_bytes()).await?;
                    client.flush().await?;
                    continue;
                }
            }
            let Some(line) = next_line(&mut codex).await? else { break };
            // Our lines go ahead of Codex's, because a client may stop listening once a turn has ended.
            if let Some(ours) = self.session.shielded(|| self.note_from_codex(FromCodex::parse(&line)?)).flatten() {
                client.write_all(ours.as_bytes()).await?;
            }
            client.write_all(&line).await?;
            client.flush().await?;
        }
        Ok(())
    }

    /// Remembers what a message from the client says, or tells the session of it.
    fn note_from_client(&self, message: FromClient) {
        match message {
            FromClient::OpenThread { request, names_a_model, is_ephemeral } => {
                let names_a_model = names_a_model || self.saved_a_model.get();
                self.opening.borrow_mut().insert(request, OpenThreadRequest { names_a_model, is_ephemeral });
            }
            FromClient::SaveModel => self.saved_a_model.set(true),
            FromClient::DeclineWarnings => self.wants_warnings.set(false),
            FromClient::UseThread { thread, names_a_model, folder, asks_for_a_title } => {
                self.session.thread_used(
                    &thread,
                    names_a_model,
                    asks_for_a_title,
                    folder.and_then(|folder| std::path::absolute(folder).ok()),
                );
            }
        }
    }

    /// A line that shows this text in a thread, or nothing if the client declines warnings. The text begins a
    /// paragraph, because an editor may join it to the agent's last word.
    fn warning(&self, thread: &ThreadId, text: &str) -> String {
        if self.wants_warnings.get() { rpc::warning(thread, &format!("\n\n{text}")) } else { String::new() }
    }

    /// Tells the session of a message from Codex, and gives any lines of our own that it calls for.
    fn note_from_codex(&self, message: FromCodex) -> Option<String> {
        match message {
            FromCodex::Reply { request, opened } => {
                let OpenThreadRequest { names_a_model, is_ephemeral } = self.opening.borrow_mut().remove(&request)?;
                let OpenedThread { thread, cwd: folder, model_provider: provider } = opened?;
                let client_thread = ClientThread { folder, names_a_model, is_ephemeral, is_titling: false, provider };
                self.session.thread_opened(thread.id, client_thread);
            }
            FromCodex::TurnCompleted { thread, turn } => {
                // A thread on another provider bypasses the proxy, and so has no result of ours.
                if let Some(why) = self.session.why_thread_bypasses_proxy(&thread) {
                    return Some(self.warning(&thread, &why));
                }
                let (line, result) = self.session.turn_completed(&thread, &turn)?;
                let event = if self.turn_events { rpc::turn_result(&thread, &turn, &result) } else { None };
                return Some(event.unwrap_or_default() + &self.warning(&thread, &line));
            }
            FromCodex::ThreadEnded { thread } => self.session.thread_ended(&thread),
            FromCodex::SignInChanged => self.sign_in_changed.set(true),
        }
        None
    }
}

/// Reads a line, with its line ending if it has one.
async fn next_line(reader: &mut BufReader<impl AsyncRead + Unpin>) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    Ok((reader.read_until(b'\n', &mut line).await? > 0).then_some(line))
}
