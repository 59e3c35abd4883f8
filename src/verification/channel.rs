//! Between the Stop hook and the wrapper: one line of JSON each way, on loopback.
//!
//! The hook can only say that a turn is ending. Its secret is in Codex's arguments, and not in the
//! environment or in a file, both of which the agent's sandbox can read.

use std::io::{Read, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::{JoinHandle, JoinSet};

use super::hook_server;
use crate::codex::hooks::{Handler, Stop};
use crate::platform::loopback::OwnListener;
use crate::platform::system;
use crate::platform::token::Token;
use crate::session::Session;

/// The hidden subcommand that Codex runs as the hook.
pub const HOOK_COMMAND: &str = "stop-hook";
const MESSAGE_LIMIT: u64 = 64 << 10;

pub struct Channel {
    listener: OwnListener,
    secret: Token,
    avoids_shell: bool,
}

#[derive(Serialize, Deserialize)]
struct Message {
    secret: String,
    stop: Stop,
}

impl Channel {
    pub async fn bind(avoids_shell: bool) -> Result<Self> {
        let listener = OwnListener::bind().await.context("cannot listen on 127.0.0.1")?;
        Ok(Self { listener, secret: Token::random(), avoids_shell })
    }

    pub fn handler(&self) -> Result<Handler> {
        let address = self.listener.address().to_string();
        if self.avoids_shell {
            return Ok(Handler::Server { url: format!("http://{address}/{}", self.secret.as_str()) });
        }
        let program = std::env::current_exe()?;
        let program = program.to_str().context("the path of route-codex is not UTF-8")?;
        Ok(Handler::Command(system::command_line([program, HOOK_COMMAND, &address, self.secret.as_str()])?))
    }

    /// Aborting the task cancels any verification under way.
    pub fn serve(mut self, session: Arc<Session>) -> JoinHandle<()> {
        if self.avoids_shell {
            return tokio::spawn(hook_server::serve(self.listener, self.secret, session));
        }
        tokio::spawn(async move {
            let mut hooks = JoinSet::new();
            loop {
                let (stream, _) = axum::serve::Listener::accept(&mut self.listener).await;
                while hooks.try_join_next().is_some() {}
                hooks.spawn(answer(stream, self.secret.clone(), session.clone()));
            }
        })
    }
}

async fn answer(mut stream: TcpStream, secret: Token, session: Arc<Session>) -> Option<()> {
    let (reader, mut writer) = stream.split();
    let mut lines = BufReader::new(reader.take(MESSAGE_LIMIT)).lines();
    let message: Message = serde_json::from_str(&lines.next_line().await.ok()??).ok()?;
    secret.matches(&message.secret).then_some(())?;
    tokio::select! {
        reply = session.turn_stopped(message.stop) => {
            writer.write_all(&serde_json::to_vec(&reply).ok()?).await.ok()
        }
        // Codex kills the hook on Esc and on Ctrl-C.
        _ = lines.next_line() => None,
    }
}

/// The hook's side: passes on what Codex says on stdin, and returns what to answer it.
pub fn call(address: &str, secret: &str) -> Result<String> {
    let stop = serde_json::from_reader(std::io::stdin().lock()).context("the hook's input is not understood")?;
    let mut stream =
        std::net::TcpStream::connect(address).context("the route-codex that started this session has ended")?;
    stream.write_all((serde_json::to_string(&Message { secret: secret.into(), stop })? + "\n").as_bytes())?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    Ok(reply)
}
