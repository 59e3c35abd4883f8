//! What is made of the records afterwards: a run in full, summaries, pages, CSV and OTLP.

mod fields;
pub mod otlp;
pub mod own_model;
pub mod render;
pub mod rollups;
pub mod summary;
pub mod sums;
pub mod tally;
