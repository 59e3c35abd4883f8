//! The one loopback channel, an MCP server, by which the Stop hook and the TUI's footer reach the session.
//!
//! A [`Channel`] is bound before Codex starts, and gives the settings that have Codex run our two hidden subcommands.
//! Each of the [`subcommands`] passes on what Codex tells it to the [`server`], which asks the session and answers.
//!
//! A client of the channel can only say that a turn is ending, cancel the verification that this began, or learn the
//! line to show. The secret is in Codex's arguments, and not in the environment or in a file, both of which the agent's
//! sandbox can read.

mod server;
mod subcommands;

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::task::JoinHandle;

pub use self::subcommands::{FOOTER_COMMAND, HOOK_COMMAND, provide_footer, stop_hook};
use crate::codex::hooks::HookHandler;
use crate::codex::launch::overrides::Override;
use crate::codex::status_line;
use crate::platform::loopback::OwnListener;
use crate::platform::system;
use crate::platform::token::Token;
use crate::session::Session;

/// The channel with its port bound and its secret made, but not yet serving.
pub struct Channel {
    listener: OwnListener,
    secret: Token,
}

impl Channel {
    pub async fn bind() -> Result<Self> {
        let listener = OwnListener::bind().await.context("cannot listen on 127.0.0.1")?;
        Ok(Self { listener, secret: Token::random() })
    }

    /// How Codex is to run our Stop hook. That is usually the [`HOOK_COMMAND`]. With `avoids_shell`, Codex calls the
    /// server directly, which offers the model no tool. That is needed on Windows, and if the user's shell prints at
    /// start-up.
    pub fn hook_handler(&self, avoids_shell: bool) -> Result<HookHandler> {
        let (address, secret) = (self.listener.address().to_string(), self.secret.as_str());
        if avoids_shell {
            return Ok(HookHandler::Server { url: format!("http://{address}/{secret}") });
        }
        Ok(HookHandler::Command(system::command_line([own_path()?.as_str(), HOOK_COMMAND, &address, secret])?))
    }

    /// The config overrides that make Codex start the footer's provider.
    pub fn footer_overrides(&self) -> Result<Vec<Override>> {
        let address = self.listener.address().to_string();
        Ok(status_line::inject(&own_path()?, &[FOOTER_COMMAND, &address, self.secret.as_str()]))
    }

    /// Serves in a background task. Aborting that task cancels any verification under way.
    pub fn serve(self, session: Arc<Session>) -> JoinHandle<()> {
        tokio::spawn(server::serve(self.listener, self.secret, session))
    }
}

fn own_path() -> Result<String> {
    let program = std::env::current_exe()?;
    Ok(program.to_str().context("the path of route-codex is not UTF-8")?.to_owned())
}
