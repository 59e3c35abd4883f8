//! The five-field service.

pub mod bounds;
pub mod service;
