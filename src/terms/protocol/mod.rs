//! The five-field decision protocol: all that Jev may see.

mod messages;
mod object;
mod strict;
mod trim;

pub use messages::{
    Assessment, Content, DEADLINE_HEADER, Decision, REPLY_LIMIT, Round, RoundStatus, State, ToolStatus,
};
pub use trim::{Fitted, STATE_BUDGET};
