//! The rules of routing. Pure: no sockets, files, processes or clock.
//!
//! Nothing here judges how hard a call is. Code admits pairs and handles failure; only Jev selects.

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
