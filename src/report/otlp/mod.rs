//! The records as OpenTelemetry spans, sent over OTLP/HTTP.

pub mod collector;
pub mod settings;
pub mod spans;
mod wire;
