//! The one place that prints. Colour follows the stream and `NO_COLOR`.

use std::fmt::Display;
use std::io::{self, BufRead, IsTerminal, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use anstream::AutoStream;
use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};

use super::text;

/// Writes to stdout. A reader that has gone away is no error.
pub fn out(content: impl Display) -> Result<()> {
    write_all(anstream::stdout().lock(), content.to_string().as_bytes())
}

/// The same, with nothing taken out.
pub fn bytes(content: &[u8]) -> Result<()> {
    write_all(io::stdout().lock(), content)
}

fn write_all(mut stream: impl Write, content: &[u8]) -> Result<()> {
    match stream.write_all(content).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

pub fn is_a_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Through the user's pager, as git does it, or directly if there is none.
pub fn page(text: &str) -> Result<()> {
    let words = shlex::split(&std::env::var("PAGER").unwrap_or("less".into())).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else { return out(text) };
    let options = std::env::var_os("LESS").unwrap_or("FRX".into());
    let started = Command::new(program).args(arguments).env("LESS", options).stdin(Stdio::piped()).spawn();
    let Ok(mut pager) = started else { return out(text) };
    let input: Box<dyn Write> = Box::new(pager.stdin.take().context("the pager has no input")?);
    write_all(AutoStream::new(input, AutoStream::choice(&io::stdout())), text.as_bytes())?;
    pager.wait()?;
    Ok(())
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    out(serde_json::to_string_pretty(value)? + "\n")
}

/// Writes to stderr, where a failure has nobody to be told to.
pub fn err(content: impl Display) {
    let _ = anstream::stderr().write_all(content.to_string().as_bytes());
}

/// A message on stderr under the program's name. Its lines are kept, its control codes are not.
pub fn say(message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(text::printable).collect();
    err(format_args!("route-codex: {}\n", lines.join("\n")));
}

/// Asks before money is spent, unless the user has agreed beforehand.
pub fn confirm_spending(what: impl Display, agreed: bool) -> Result<()> {
    say(what);
    confirm(agreed, "nothing was spent")
}

pub fn confirm(agreed: bool, otherwise: &str) -> Result<()> {
    if agreed {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        bail!("there is no terminal to ask on; add --yes to go ahead");
    }
    if !agrees()? {
        bail!("stopped; {otherwise}");
    }
    Ok(())
}

/// Asks whether to go ahead. With no terminal to ask on, the answer is no.
pub fn agrees() -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    err("Go ahead? [y/N] ");
    let answer = io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// A progress line on a terminal's stderr, which leaves when dropped.
pub struct ProgressDisplay(ProgressBar);

impl ProgressDisplay {
    pub fn spinner() -> Self {
        Self::styled(ProgressBar::new_spinner(), "{spinner} {wide_msg} {elapsed}")
    }

    pub fn steps(count: usize) -> Self {
        Self::styled(ProgressBar::new(count as u64), "{spinner} {bar:16} {pos}/{len} {wide_msg} {elapsed}")
    }

    pub fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    fn styled(bar: ProgressBar, template: &str) -> Self {
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self(bar)
    }

    pub fn show(&self, message: impl Display) {
        self.0.set_message(text::printable(&message.to_string()));
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
