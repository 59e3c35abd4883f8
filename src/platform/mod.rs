//! Plumbing between the program and the machine. Knows nothing of routing.

pub mod blocking;
pub mod console;
pub mod files;
pub mod foreground;
pub mod guard;
pub mod home;
pub mod http;
pub mod process;
pub mod text;
pub mod token;
