//! Router Compass: what is recorded of a run, where it is kept, and how it is shown.

pub mod otlp;
pub mod own_model;
pub mod prices;
pub mod proof;
pub mod quota;
pub mod recorder;
pub mod records;
pub mod render;
pub mod report;
pub mod spending;
pub mod store;
pub mod summary;
pub mod tally;
pub mod totals;
pub mod turn_log;
