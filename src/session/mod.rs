//! The driver of a run's conversations. The proxy and the hook bring it events, and it carries out the effects.
//!
//! The [`driver`] owns the conversations, and runs each effect that they return. The proxy holds a [`call`] for each request,
//! and the Stop hook comes in through [`stop`]. What a pure conversation cannot find out is read here: the [`project`]'s file,
//! the [`privacy`] rules, Codex's [`command_logs`], the day's [`budget`], and the user's [`switches`].

mod budget;
mod call;
mod checkpoints;
mod clients;
mod command_logs;
mod driver;
mod log;
mod paid_tool;
pub mod privacy;
pub mod project;
mod screen;
mod stop;
pub mod switches;
mod trial;

pub use call::{Call, Then};
pub use command_logs::CommandLogs;
pub use driver::{Services, Session};
pub use paid_tool::ToolRequest;
pub use stop::NO_CALL_SEEN;
pub use trial::{Trial, panic_if_asked};
