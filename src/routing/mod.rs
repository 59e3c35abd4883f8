//! The rules of routing. Pure: no sockets, files, processes or clock.
//!
//! Nothing here judges how hard a call is. Code admits pairs and handles failure; only Jev selects.

pub mod confidence;
pub mod deny;
pub mod edit;
pub mod escalation;
pub mod exchange;
pub mod gates;
pub mod mandate;
pub mod menu;
pub mod obstacle;
pub mod pairs;
mod policy;
pub mod privacy;
pub mod state;
pub mod transcript;
pub mod upstream;

pub use policy::{POLICY_VERSION, Policy, Setting};
