//! What is said of a task while its run lasts: in the footer, and after a turn.

pub mod footer;
pub mod quota;
pub mod turn;
pub mod words;
