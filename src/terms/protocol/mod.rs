//! The protocol in which a decision is asked for. Its request has five fields, and Jev sees nothing else of a
//! conversation.
//!
//! Two parties use it. The *router* is route-codex as it runs around Codex. A *decider service* is an HTTP server, such
//! as our `decider` room, that takes these requests from any client and asks Jev on its behalf.
//!
//! A request is a [`State`]: the options to choose among (its *branches*), what the user last asked for, and the
//! conversation so far as a list of [`Round`]s, each made of [`Content`]. A tool call appears there only as the tool's
//! name and its status. A decider service replies with a [`Decision`]: a branch, and, if the state asks for one, an
//! [`Assessment`] of the latest rounds (the *stretch*). These types are in [`messages`].
//!
//! The router builds a state from a thread's history. The decider service reads one from a client with
//! [`State::parse`], which is strict, and uses the helpers in [`deserialize`] to keep its memory bounded. Both then
//! call [`State::fit`], in [`fit`], which drops the oldest rounds until the state is within [`STATE_BUDGET`] or the
//! service's own budget.

mod deserialize;
mod fit;
mod messages;

pub use fit::{FittedState, STATE_BUDGET};
pub use messages::{
    Assessment, Content, DEADLINE_HEADER, Decision, REPLY_LIMIT, Round, RoundStatus, State, ToolStatus,
};
