//! The one way to Jev, the decision model: what it is asked, how the question travels, and which answers are believed.
//!
//! At launch, the user's key and settings fix a [`route`] to Jev: an [`Endpoint`](route::Endpoint), and a
//! [`Reach`](route::Reach) that says whether Jev itself is there, or a decider service. An [`Adviser`] is made for that
//! route. Then, for each call that is to be routed:
//!
//! - The caller builds a [`State`](crate::terms::protocol::State). Its *branches* are the options that Jev chooses
//!   among, each with the description that [`question::branches`] gives it.
//! - [`Adviser::consult`] adds the [`question`], and sends one request through the [`client`], under a deadline.
//! - [`reply`] checks that the answer names one of the options and that its figures make sense, and [`version`] that
//!   it names no other version of Jev than the *pinned* one, which is the config's.
//! - The caller gets a [`Consultation`]: the [`Advice`](adviser::Advice) or a [`JevError`](client::JevError), with the
//!   usage and the time taken.
//!
//! A decider service is a server that takes the state, puts a question of its own to Jev, and returns the branch to
//! take. Ours, in the `decider` room, uses [`question`], [`client`] and [`reply`] too.
//!
//! Nothing here retries, or decides what follows a failure or a low confidence. That is left to the caller.

mod adviser;
pub mod client;
pub mod question;
pub mod reply;
pub mod route;
pub mod version;

#[cfg(test)]
pub use adviser::Advice;
pub use adviser::{Adviser, Consultation};
