//! Does all of the program's printing, and asks the user for confirmation.
//!
//! Colour codes are removed unless the stream is a terminal and `NO_COLOR` allows them.

use std::fmt::Display;
use std::io::{self, BufRead, IsTerminal, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use anstream::AutoStream;
use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};

use super::text;
use super::trace::OrLog;

/// Writes text to stdout. A reader that has gone away, as `head` does, is not an error.
pub fn out(content: impl Display) -> Result<()> {
    write_all(anstream::stdout().lock(), content.to_string().as_bytes())
}

/// Writes bytes to stdout exactly as they are, where [`out`] may strip escape codes.
pub fn bytes(content: &[u8]) -> Result<()> {
    write_all(io::stdout().lock(), content)
}

/// Whether stdout is a terminal.
pub fn is_a_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Shows text through the user's pager, as git does, or prints it directly if there is no pager.
pub fn page(text: &str) -> Result<()> {
    let words = shlex::split(&std::env::var("PAGER").unwrap_or("less".into())).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else { return out(text) };
    let options = std::env::var_os("LESS").unwrap_or("FRX".into());
    let started = Command::new(program).args(arguments).env("LESS", options).stdin(Stdio::piped()).spawn();
    let Some(mut pager) = started.or_log("cannot start the pager") else { return out(text) };
    let input: Box<dyn Write> = Box::new(pager.stdin.take().context("the pager has no input")?);
    write_all(AutoStream::new(input, AutoStream::choice(&io::stdout())), text.as_bytes())?;
    pager.wait()?;
    Ok(())
}

/// Writes a value to stdout as indented JSON.
pub fn json(value: &impl serde::Serialize) -> Result<()> {
    out(serde_json::to_string_pretty(value)? + "\n")
}

/// Writes text to stderr. A failure is ignored, since stderr is where it would be reported.
pub fn err(content: impl Display) {
    let _ = anstream::stderr().write_all(content.to_string().as_bytes());
}

/// Writes a message to stderr under the program's name. Line breaks are kept, and other control codes are replaced.
pub fn say(message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(text::printable).collect();
    err(format_args!("route-codex: {}\n", lines.join("\n")));
}

/// Says what is about to cost money, and asks whether to go ahead, unless the user has `agreed` beforehand.
pub fn confirm_spending(what: impl Display, agreed: bool) -> Result<()> {
    say(what);
    confirm(agreed, "nothing was spent")
}

/// Succeeds if the user has `agreed` beforehand with `--yes`, or agrees when asked. After a no, the error ends with
/// `consequence`, such as "nothing was spent".
pub fn confirm(agreed: bool, consequence: &str) -> Result<()> {
    if agreed {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        bail!("there is no terminal to ask on; add --yes to go ahead");
    }
    if !agrees()? {
        bail!("stopped; {consequence}");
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

/// A progress line on stderr, which is drawn only on a terminal and erased when this value is dropped.
pub struct ProgressDisplay(ProgressBar);

impl ProgressDisplay {
    /// Shows a spinner, for work of unknown length.
    pub fn spinner() -> Self {
        Self::styled(ProgressBar::new_spinner(), "{spinner} {wide_msg} {elapsed}")
    }

    /// Shows a bar that is full after `count` calls of [`Self::advance`].
    pub fn steps(count: usize) -> Self {
        Self::styled(ProgressBar::new(count as u64), "{spinner} {bar:16} {pos}/{len} {wide_msg} {elapsed}")
    }

    /// Shows nothing, for a caller that has to stay quiet.
    pub fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    fn styled(bar: ProgressBar, template: &str) -> Self {
        if let Some(style) = ProgressStyle::with_template(template).or_log("cannot style the progress line") {
            bar.set_style(style);
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self(bar)
    }

    /// Replaces the message on the line.
    pub fn show(&self, message: impl Display) {
        self.0.set_message(text::printable(&message.to_string()));
    }

    /// Counts one step as done.
    pub fn advance(&self) {
        self.0.inc(1);
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Writes and flushes, and treats a closed pipe as success.
fn write_all(mut stream: impl Write, content: &[u8]) -> Result<()> {
    match stream.write_all(content).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}
