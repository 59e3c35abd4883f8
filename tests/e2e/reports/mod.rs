//! What is recorded, and how it is shown.

pub mod export;
pub mod jaeger;
pub mod prices;
pub mod quota;
pub mod runs;
pub mod summary;
