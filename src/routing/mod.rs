//! The rules for routing one call. This room is pure: it has no socket, file, process or clock.
//!
//! Nothing here judges how hard a call is. Code admits pairs and handles failure, and only Jev selects.
//!
//! A call meets the rules in this order:
//!
//! 1. Its thread's [`Transcript`](transcript::Transcript) takes in the input as [`entries`], and says what has
//!    happened so far. [`request`] picks out what the user has asked for in this turn.
//! 2. [`pairs`] says which pairs could serve it, given what [`upstream`] has learnt. From those, [`menu`] picks the
//!    ones that the user's [`Policy`] wants offered.
//! 3. The [`gates`] may settle the call without Jev, as when the user has given a [`mandate`].
//! 4. If none does, [`state`] builds what Jev is shown. [`deny`] and [`disclosure`] say how much that may be, and
//!    [`exchange`] keeps in it whatever the request is an answer to. [`tool_status`] says how each tool in it fared.
//! 5. An [`Edit`](edit::Edit) puts the request on the chosen pair.
//!
//! After a failed verification, [`escalation`] says what comes next. Before any call, [`obstacle`] names what will keep
//! a whole run on the host, so that the user can be told at launch, and [`policy`] lays the config files over each
//! other to make the policy.

pub mod deny;
pub mod disclosure;
pub mod edit;
mod entries;
pub mod escalation;
pub mod exchange;
pub mod gates;
pub mod mandate;
pub mod menu;
pub mod obstacle;
pub mod pairs;
pub mod policy;
mod request;
pub mod state;
pub mod tool_status;
pub mod transcript;
pub mod upstream;

pub use policy::{Budget, MOST_CORRECTIONS, POLICY_VERSION, Policy, TakeoverPair};
