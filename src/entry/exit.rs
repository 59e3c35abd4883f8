//! The exit codes that route-codex chooses itself, and the error that marks a mistake of the user's.
//!
//! A run that none of these fits exits with Codex's own code, or if `--max-usd` stopped it, with
//! [`Cap::EXIT_CODE`](crate::ledger::cap::Cap::EXIT_CODE).

use anyhow::anyhow;

use crate::codex::launch::binary::NotInstalled;

const FAILED: u8 = 1;
/// A flag, a variable or a config is wrong. clap exits with the same code for a bad command line.
const MISCONFIGURED: u8 = 2;
/// Codex succeeded, but the verification that the user asked for did not pass.
pub const NOT_VERIFIED: u8 = 3;
/// Codex was not found. A shell gives the same code for a missing command.
const NOT_INSTALLED: u8 = 127;

/// A mistake that the user has to put right before anything can run. Other errors in starting a run make it fall back
/// to plain Codex; this one stops it, with exit code 2.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct Misconfigured(pub anyhow::Error);

/// Marks an error in the user's settings as [`Misconfigured`], and adds a line on how to use Codex meanwhile.
pub fn needs_repair(error: anyhow::Error) -> anyhow::Error {
    Misconfigured(anyhow!("{error:#}\nCorrect that, or run with --off to use Codex unrouted meanwhile.")).into()
}

/// The exit code for an error that ends the program.
pub fn code_for(error: &anyhow::Error) -> u8 {
    if error.is::<Misconfigured>() {
        MISCONFIGURED
    } else if error.is::<NotInstalled>() {
        NOT_INSTALLED
    } else {
        FAILED
    }
}
