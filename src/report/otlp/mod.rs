//! `report export` sends the records to an OpenTelemetry collector, as spans over OTLP/HTTP.
//!
//! [`settings`] reads the standard `OTEL_*` variables. [`spans`] turns each run into spans, which the command gathers
//! in batches and hands to a [`Collector`](collector::Collector). That puts each batch in one of the two forms in
//! [`encoding`], posts it, and says what became of it.

pub mod collector;
mod encoding;
pub mod settings;
pub mod spans;
