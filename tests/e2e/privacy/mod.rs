//! What never leaves, and who can reach us.

pub mod access;
pub mod withholding;
