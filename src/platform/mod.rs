//! Plumbing between the program and the machine. Knows nothing of routing, and alone knows the operating system.

pub mod blocking;
pub mod console;
pub mod files;
pub mod foreground;
pub mod guard;
pub mod home;
pub mod http;
pub mod installs;
pub mod process;
pub mod system;
pub mod text;
pub mod token;
