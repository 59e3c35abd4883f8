//! Windows.

pub mod disk;
pub mod guard;
pub mod overlay;
pub mod places;
pub mod sockets;
pub mod system;
pub mod terminal;
