//! These modules find Codex, learn how it is set up, and build the commands that start it.
//!
//! A launch takes these steps:
//!
//! 1. [`binary`] finds the real Codex, passing over anything named `codex` that leads back to us. With Codex's home and
//!    environment, that makes a [`Program`](program::Program), from which every command for Codex is built.
//! 2. [`arguments`] reads the user's command line into an [`Invocation`](arguments::Invocation), or says why Codex
//!    should run [directly](arguments::DirectReason), with no proxy.
//! 3. [`discovery`] asks a short-lived [`app_server`] what Codex would do with that command line: its layers of
//!    [`config`], its sign-in and its hooks. [`machine`] learns whether a hook can go through the user's shell. Both
//!    are slow, so their results are kept in the [`cache`].
//! 4. The caller puts its [`overrides`] among the user's arguments with
//!    [`Invocation::with`](arguments::Invocation::with), and starts Codex. We configure Codex only on its command line,
//!    and write nothing into its home.
//!
//! We also start Codex where nobody watches it. [`sealed`] keeps such a run inside its folder, and [`judge`] builds the
//! read-only run in which a model reads a change.

pub(super) mod app_server;
pub mod arguments;
pub mod binary;
mod cache;
pub mod config;
pub mod discovery;
pub mod judge;
pub mod machine;
pub mod overrides;
pub mod program;
pub mod sealed;
