//! What is recorded, and how it is shown.

pub mod command_line;
pub mod csv;
pub mod export;
pub mod one_history;
mod phoenix;
pub mod prices;
pub mod quota;
pub mod runs;
pub mod spend;
pub mod summary;
