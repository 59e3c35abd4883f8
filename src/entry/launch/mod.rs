//! One run of Codex, from its start to its conclusion.
//!
//! 1. [`run::run_codex`] makes the plan, and decides whether Codex can run through the proxy or has to run directly.
//! 2. [`Launch::prepare`](prepare::Launch::prepare) starts the proxy, the session and the hook's channel, and builds
//!    Codex's command. [`Wiring`](wiring::Wiring) turns the plan into the session's rules and services.
//! 3. Codex runs, on our terminal or behind the relay of [`app_server`]. In the TUI and an app-server, the
//!    [`Refresher`](refresh::Refresher) plans again whenever a config, key or sign-in has changed.
//! 4. [`finish`] chooses the exit code, saves the records and prints the conclusion, with the commands from [`resume`].
//!
//! [`calling_program`] holds what a run does for a script or an SDK that started it.

mod app_server;
mod calling_program;
mod finish;
mod prepare;
mod refresh;
mod resume;
pub mod run;
mod wiring;
