//! The driver of a run's conversations. The proxy and the hook bring it events, and it carries out the effects.

mod call;
mod checkpoints;
mod clients;
mod command_logs;
mod driver;
mod log;
mod paid_tool;
mod screen;
mod spending;
mod stop;
pub mod switches;
mod trial;

pub use call::{Call, Then};
pub use command_logs::CommandLogs;
pub use driver::{Services, Session, Verifier};
pub use paid_tool::ToolRequest;
pub use stop::NO_CALL_SEEN;
pub use trial::{Trial, panic_if_asked};
