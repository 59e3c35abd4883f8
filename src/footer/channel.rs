//! Between the provider and the wrapper: a line of JSON one way, and the footer's text back.

use std::io::{Read, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::codex::launch::overrides::Override;
use crate::codex::status_line::{self, Thread};
use crate::platform::loopback::OwnListener;
use crate::platform::token::Token;
use crate::session::Session;

/// The hidden subcommand that Codex runs as the provider.
pub const PROVIDER_COMMAND: &str = "footer-provider";
const QUESTION_LIMIT: u64 = 4 << 10;
/// Well within the five seconds after which Codex gives up on a read.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Channel {
    listener: OwnListener,
    secret: Token,
    /// What makes Codex start the provider.
    pub overrides: Vec<Override>,
}

#[derive(Serialize, Deserialize)]
struct Question {
    secret: String,
    thread: String,
    is_idle: bool,
}

impl Channel {
    pub async fn bind() -> Result<Self> {
        let listener = OwnListener::bind().await?;
        let secret = Token::random();
        let program = std::env::current_exe()?;
        let program = program.to_str().context("the path of route-codex is not UTF-8")?;
        let address = listener.address().to_string();
        let overrides = status_line::inject(program, &[PROVIDER_COMMAND, &address, secret.as_str()]);
        Ok(Self { listener, secret, overrides })
    }

    pub fn serve(mut self, session: Arc<Session>) {
        tokio::spawn(async move {
            loop {
                let (stream, _) = axum::serve::Listener::accept(&mut self.listener).await;
                tokio::spawn(tokio::time::timeout(PATIENCE, answer(stream, self.secret.clone(), session.clone())));
            }
        });
    }
}

async fn answer(mut stream: TcpStream, secret: Token, session: Arc<Session>) -> Option<()> {
    let line = BufReader::new((&mut stream).take(QUESTION_LIMIT)).lines().next_line().await.ok()??;
    let question: Question = serde_json::from_str(&line).ok()?;
    secret.matches(&question.secret).then_some(())?;
    let footer = session.footer_line(&question.thread, question.is_idle)?;
    stream.write_all(footer.as_bytes()).await.ok()
}

/// The provider's side. `None` if the wrapper has nothing to say, or does not answer.
pub(super) fn ask(address: SocketAddr, secret: &str, thread: &Thread) -> Option<String> {
    let question = Question { secret: secret.into(), thread: thread.id.clone(), is_idle: thread.is_idle() };
    let mut stream = std::net::TcpStream::connect_timeout(&address, PATIENCE).ok()?;
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    stream.write_all((serde_json::to_string(&question).ok()? + "\n").as_bytes()).ok()?;
    let mut footer = String::new();
    stream.read_to_string(&mut footer).ok()?;
    (!footer.is_empty()).then_some(footer)
}
