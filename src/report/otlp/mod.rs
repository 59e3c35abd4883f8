//! The records as OpenTelemetry spans, sent over OTLP/HTTP in JSON.

pub mod collector;
pub mod settings;
pub mod spans;
pub mod wire;
