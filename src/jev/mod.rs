//! The one seam to Jev: what is asked, how it travels, and which answers are believed.
//!
//! The [`adviser`] puts a [`question`] through the [`client`], by the [`route`] that the user's key is for, and checks the [`answer`].

mod adviser;
pub mod answer;
pub mod client;
pub mod question;
pub mod route;
pub mod version;

#[cfg(test)]
pub use adviser::Advice;
pub use adviser::{Adviser, Consultation};
