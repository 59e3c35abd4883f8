//! OTLP's messages in their JSON form, in which ids are hexadecimal and 64-bit numbers are strings.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    resource_spans: [ResourceSpans<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceSpans<'a> {
    resource: Resource<'a>,
    scope_spans: [ScopeSpans<'a>; 1],
}

#[derive(Serialize)]
struct Resource<'a> {
    attributes: &'a Attributes,
}

#[derive(Serialize)]
struct ScopeSpans<'a> {
    scope: Scope,
    spans: &'a [Span],
}

#[derive(Serialize)]
struct Scope {
    name: &'static str,
    version: &'static str,
}

impl<'a> Request<'a> {
    pub fn new(attributes: &'a Attributes, spans: &'a [Span]) -> Self {
        let scope = Scope { name: env!("CARGO_PKG_NAME"), version: env!("CARGO_PKG_VERSION") };
        let scope_spans = [ScopeSpans { scope, spans }];
        Self { resource_spans: [ResourceSpans { resource: Resource { attributes }, scope_spans }] }
    }
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub trace_id: String,
    pub span_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_span_id: Option<String>,
    pub name: String,
    #[serde(serialize_with = "kind_number")]
    pub kind: Kind,
    #[serde(rename = "startTimeUnixNano", serialize_with = "nanoseconds")]
    pub start: Timestamp,
    #[serde(rename = "endTimeUnixNano", serialize_with = "nanoseconds")]
    pub end: Timestamp,
    pub attributes: Attributes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Internal = 1,
    Client = 3,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Status {
    code: u8,
}

impl Status {
    pub const ERROR: Self = Self { code: 2 };
}

/// What is unknown is left out.
#[derive(Debug, Default, PartialEq)]
pub struct Attributes(BTreeMap<String, Value>);

#[derive(Debug, PartialEq, Serialize)]
pub enum Value {
    #[serde(rename = "stringValue")]
    Text(String),
    #[serde(rename = "intValue", serialize_with = "decimal")]
    Count(i64),
    #[serde(rename = "doubleValue")]
    Number(f64),
    #[serde(rename = "boolValue")]
    Flag(bool),
}

impl Attributes {
    pub fn text(&mut self, key: &str, text: Option<impl ToString>) {
        self.set(key, text.map(|text| Value::Text(text.to_string())));
    }

    pub fn count(&mut self, key: &str, count: Option<impl TryInto<i64>>) {
        self.set(key, count.and_then(|count| count.try_into().ok()).map(Value::Count));
    }

    pub fn number(&mut self, key: &str, number: Option<f64>) {
        self.set(key, number.filter(|number| number.is_finite()).map(Value::Number));
    }

    pub fn flag(&mut self, key: &str, flag: bool) {
        self.set(key, Some(Value::Flag(flag)));
    }

    fn set(&mut self, key: &str, value: Option<Value>) {
        self.0.extend(value.map(|value| (key.to_owned(), value)));
    }

    #[cfg(test)]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }
}

impl Serialize for Attributes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct KeyValue<'a> {
            key: &'a str,
            value: &'a Value,
        }

        serializer.collect_seq(self.0.iter().map(|(key, value)| KeyValue { key, value }))
    }
}

/// The answer to a request that succeeded, wholly or in part.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    #[serde(alias = "partial_success")]
    pub partial_success: Option<PartialSuccess>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PartialSuccess {
    /// A decimal reads both a number and a string.
    #[serde(alias = "rejected_spans")]
    pub rejected_spans: rust_decimal::Decimal,
    #[serde(alias = "error_message")]
    pub error_message: String,
}

/// The answer to a request that failed.
#[derive(Deserialize)]
pub struct Refusal {
    pub message: String,
}

fn kind_number<S: Serializer>(kind: &Kind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u8(*kind as u8)
}

fn nanoseconds<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&time.as_nanosecond().max(0))
}

fn decimal<S: Serializer>(number: &i64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(number)
}
