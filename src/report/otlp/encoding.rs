//! Encodes OTLP's requests and decodes its answers, in the two forms that they take over HTTP.

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Deserialize;

use crate::report::fields::FieldValue;

/// The form of an OTLP message's body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OtlpEncoding {
    Json,
    Protobuf,
}

/// The JSON answer to a request that succeeded. It stands in for the official type, which cannot read a count that
/// comes as a string, as collectors send it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonResponse {
    #[serde(alias = "partial_success")]
    partial_success: Option<JsonPartialSuccess>,
}

/// The part of a [`JsonResponse`] that tells of rejected spans, or gives a warning.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct JsonPartialSuccess {
    /// How many spans were rejected. This is a [`Decimal`] because that parses from both a number and a string.
    #[serde(alias = "rejected_spans")]
    rejected_spans: Decimal,
    #[serde(alias = "error_message")]
    error_message: String,
}

/// The answer to a request that failed: `google.rpc.Status`, which is not among OpenTelemetry's own types.
#[derive(Deserialize, Message)]
struct RpcStatus {
    #[prost(string, tag = "2")]
    message: String,
}

impl OtlpEncoding {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Protobuf => "application/x-protobuf",
        }
    }

    /// The body of a request that exports these spans. `attributes` describe the resource that they come from.
    pub fn encode_request(self, attributes: &[KeyValue], spans: &[Span]) -> serde_json::Result<Vec<u8>> {
        let (name, version) = (env!("CARGO_PKG_NAME").into(), env!("CARGO_PKG_VERSION").into());
        let scope = InstrumentationScope { name, version, ..Default::default() };
        let resource_spans = vec![ResourceSpans {
            resource: Some(Resource { attributes: attributes.to_vec(), ..Default::default() }),
            scope_spans: vec![ScopeSpans { scope: Some(scope), spans: spans.to_vec(), ..Default::default() }],
            ..Default::default()
        }];
        let request = ExportTraceServiceRequest { resource_spans };
        match self {
            Self::Json => serde_json::to_vec(&request),
            Self::Protobuf => Ok(request.encode_to_vec()),
        }
    }

    /// Reads the answer to a request that succeeded, wholly or in part. Gives `None` if the answer is not OTLP.
    pub fn decode_success(self, answer: &[u8]) -> Option<ExportTracePartialSuccess> {
        match self {
            Self::Protobuf => {
                Some(ExportTraceServiceResponse::decode(answer).ok()?.partial_success.unwrap_or_default())
            }
            Self::Json if answer.trim_ascii().is_empty() => Some(ExportTracePartialSuccess::default()),
            Self::Json => {
                let response: JsonResponse = serde_json::from_slice(answer).ok()?;
                let JsonPartialSuccess { rejected_spans, error_message } = response.partial_success.unwrap_or_default();
                Some(ExportTracePartialSuccess { rejected_spans: rejected_spans.to_i64()?, error_message })
            }
        }
    }

    /// Reads the reason from the answer to a request that failed, if it has one.
    pub fn decode_error(self, answer: &[u8]) -> Option<String> {
        let status: RpcStatus = match self {
            Self::Json => serde_json::from_slice(answer).ok()?,
            Self::Protobuf => RpcStatus::decode(answer).ok()?,
        };
        Some(status.message)
    }
}

/// An attribute of a span or a resource. Money becomes a floating-point number, since OTLP has no decimal.
pub fn attribute(key: &str, value: FieldValue) -> KeyValue {
    let value = match value {
        FieldValue::Text(text) => any_value::Value::StringValue(text),
        FieldValue::Count(count) => any_value::Value::IntValue(count),
        FieldValue::Number(number) => any_value::Value::DoubleValue(number),
        FieldValue::Money(amount) => any_value::Value::DoubleValue(amount.approximate()),
        FieldValue::Flag(flag) => any_value::Value::BoolValue(flag),
    };
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..Default::default() }
}
