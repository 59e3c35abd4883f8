//! The one seam to Jev: what is asked, how it travels, and which answers are believed.

mod adviser;
pub mod answer;
pub mod client;
pub mod question;
pub mod route;
pub mod version;

#[cfg(test)]
pub use adviser::Advice;
pub use adviser::{Adviser, Consultation};
