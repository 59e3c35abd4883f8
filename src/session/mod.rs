//! The driver of a run's conversations: it brings them events, and carries out the effects that they return.
//!
//! A run has one [`Session`], which the proxy and the launcher share. No routing rule is here. This room only does
//! for the pure [`conversation`](crate::conversation) what that may not do itself: wait, read files and ask Jev.
//!
//! Events come from four places:
//!
//! - The proxy holds a [`Call`] for each model request, and a [`ToolRequest`] for each search or image.
//! - The Stop hook and the TUI's footer ask their questions through [`channel`].
//! - The relay on an app-server tells [`clients`] which threads an editor has open.
//! - The launcher, `entry::launch`, starts and ends the session with the methods in [`lifetime`].
//!
//! An event goes to [`Session::handle`], and [`effects`] runs what comes back. Many effects end in a further event,
//! once Jev has answered or something has been read: the [`project`]'s own file, the [`privacy`] rules, or Codex's
//! [`thread_logs`]. The user's [`switches`], `off` and `pin`, are read before an event and go with it. [`log`] writes
//! each decision to `ROUTE_CODEX_LOG`.
//!
//! A [`Trial`] is how `prove` and `bench compare` direct a run that they have started.

mod call;
mod channel;
mod clients;
mod effects;
mod lifetime;
mod log;
mod paid_tool;
pub mod privacy;
pub mod project;
mod state;
pub mod switches;
mod thread_logs;
mod trial;

pub use call::{Call, ProxyStep};
pub use channel::NO_CALL_SEEN;
pub use paid_tool::ToolRequest;
pub use state::{Services, Session};
pub use thread_logs::ThreadLogs;
pub use trial::{Trial, panic_if_asked};
