//! Linux and macOS.

pub mod disk;
pub mod guard;
pub mod places;
pub mod system;
pub mod terminal;
