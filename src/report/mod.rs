//! What is made of the records afterwards: a run in full, summaries, pages, CSV and OTLP.
//!
//! One run is shown from its [`Report`](crate::history::run::Report). Many are added into [`sums`], which [`rollups`] keeps so
//! that they need not be read again, and those become a [`summary`]. [`render`] lays any of it out as text, a page or CSV.

mod fields;
pub mod otlp;
pub mod own_model;
pub mod render;
pub mod rollups;
pub mod summary;
pub mod sums;
pub mod tally;
