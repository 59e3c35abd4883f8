//! The rules of routing. Pure: no sockets, files, processes or clock.
//!
//! Nothing here judges how hard a call is. Code admits pairs and handles failure; only Jev selects.
//!
//! A call meets them in this order. Its thread's [`transcript`] says what has happened so far. [`pairs`] says which pairs could
//! serve it, and [`menu`] picks from those the ones that the user's [`policy`] wants offered. The [`gates`] may settle it without
//! Jev; if not, [`state`] builds what Jev is shown, as far as [`disclosure`] allows. An [`edit`] then puts the request on the
//! chosen pair. After a failed verification, [`escalation`] says what comes next.

mod budget;
pub mod closing;
pub mod confidence;
pub mod deny;
pub mod disclosure;
pub mod edit;
pub mod escalation;
pub mod exchange;
pub mod gates;
pub mod mandate;
pub mod menu;
pub mod obstacle;
pub mod pairs;
pub mod policy;
pub mod settings;
pub mod state;
pub mod transcript;
pub mod upstream;

pub use policy::{Budget, MOST_CORRECTIONS, POLICY_VERSION, Policy, TakeoverPair};
