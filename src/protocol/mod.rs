//! The five-field decision protocol: all that Jev may see. Imports nothing of ours.

mod messages;
mod object;
mod strict;
mod trim;

pub use messages::{
    Assessment, Content, DEADLINE_HEADER, Decision, REPLY_LIMIT, Round, RoundStatus, State, ToolStatus,
};
pub use trim::{Fitted, STATE_BUDGET};
