//! Tests of what is recorded of each run, and of how `report` shows, adds up and exports it.

mod command_line;
mod csv;
mod export;
mod one_history;
mod phoenix;
mod prices;
mod quota;
mod runs;
mod spend;
mod summary;
