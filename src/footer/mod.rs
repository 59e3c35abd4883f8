//! The TUI's live footer. Codex starts the provider, and reads from it every second; the provider
//! asks the wrapper, on loopback. All that it can learn there is the line to show.

mod channel;
mod provider;

pub use channel::{Channel, PROVIDER_COMMAND};
pub use provider::provide;
