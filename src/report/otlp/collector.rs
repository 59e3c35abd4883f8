//! Sends batches of spans to a collector, and says what became of each.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use opentelemetry_proto::tonic::trace::v1::Span;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, StatusCode};

use super::encoding::OtlpEncoding;
use super::settings::ExportSettings;
use crate::platform::environment::Environment;
use crate::platform::http;
use crate::platform::text::{printable, shortened};

/// The variables that may name a file of certificate authorities to trust.
const CERTIFICATE_VARIABLES: [&str; 2] = ["OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE", "OTEL_EXPORTER_OTLP_CERTIFICATE"];
const RETRIES: u32 = 3;
/// The longest wait before a retry. If a collector asks for more, the batch is not tried again.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How many bytes of an answer are read.
const ANSWER_LIMIT: usize = 64 * 1024;
/// The length to which a collector's own message is shortened.
const QUOTE_LIMIT: usize = 300;

/// The client of one OTLP collector.
pub struct Collector {
    client: Client,
    settings: ExportSettings,
    /// The encoding in use. Unless the user chose one, it is JSON until the collector refuses that.
    encoding: OtlpEncoding,
}

/// The collector's answer to a batch that it took, wholly or in part.
pub struct Receipt {
    /// How many of the batch's spans the collector rejected.
    pub rejected: usize,
    /// The collector's reason or warning, in a form that is safe to print.
    pub remark: Option<String>,
}

/// Why a batch got no [`Receipt`], with the explanation for the user.
#[derive(Debug, thiserror::Error)]
pub enum ExportFailure {
    /// The batch is known not to have been stored.
    #[error("{0}")]
    NotTaken(String),
    /// The batch left, and may have been stored.
    #[error("{0}")]
    Unconfirmed(String),
}

impl Collector {
    pub fn new(settings: ExportSettings, environment: &Environment) -> Result<Self> {
        let encoding = settings.encoding.unwrap_or(OtlpEncoding::Json);
        Ok(Self { client: http::client_trusting(environment, &CERTIFICATE_VARIABLES)?, settings, encoding })
    }

    /// The collector's address, without the parts that may hold a key.
    pub fn address(&self) -> String {
        self.settings.url.origin().ascii_serialization() + self.settings.url.path()
    }

    /// The most spans that should go in one batch.
    pub fn batch_size(&self) -> usize {
        self.settings.batch_size
    }

    /// Sends one batch, with retries where OTLP allows them.
    pub async fn send(&mut self, spans: &[Span]) -> Result<Receipt, ExportFailure> {
        let mut may_be_stored = false;
        match self.deliver(spans, &mut may_be_stored).await {
            Err(ExportFailure::NotTaken(reason)) if may_be_stored => Err(ExportFailure::Unconfirmed(reason)),
            outcome => outcome,
        }
    }

    /// Posts a batch in an encoding that the collector takes, and reads its last answer. `may_be_stored` is set if any
    /// answer leaves it open whether the batch arrived.
    async fn deliver(&mut self, spans: &[Span], may_be_stored: &mut bool) -> Result<Receipt, ExportFailure> {
        let mut response = self.post_with_retries(spans, may_be_stored).await?;
        let is_guessing = self.settings.encoding.is_none() && self.encoding == OtlpEncoding::Json;
        // Some backends, such as Phoenix, take only protobuf.
        if is_guessing && response.status() == StatusCode::UNSUPPORTED_MEDIA_TYPE {
            self.encoding = OtlpEncoding::Protobuf;
            response = self.post_with_retries(spans, may_be_stored).await?;
        }
        let (status, encoding) = (response.status(), encoding_of_answer(response.headers()));
        let answer = http::body_within(response, ANSWER_LIMIT).await;
        if !status.is_success() {
            return Err(self.refusal(status, encoding.decode_error(&answer.unwrap_or_default())));
        }
        let answer = answer.map_err(|error| ExportFailure::Unconfirmed(error.to_string()))?;
        // A 200 alone proves nothing, since a backend's own web page gives that on any path.
        let success = encoding.decode_success(&answer).ok_or_else(|| {
            ExportFailure::Unconfirmed("its answer is not OTLP; use the collector's HTTP port, usually 4318".into())
        })?;
        let rejected = usize::try_from(success.rejected_spans).unwrap_or(usize::MAX).min(spans.len());
        Ok(Receipt { rejected, remark: self.redacted(&success.error_message) })
    }

    async fn post_with_retries(
        &self,
        spans: &[Span],
        may_be_stored: &mut bool,
    ) -> Result<reqwest::Response, ExportFailure> {
        let body = self.encode(spans).map_err(|error| ExportFailure::NotTaken(error.to_string()))?;
        let mut retries = 0;
        loop {
            let response = self.post(body.clone()).await.map_err(unanswered)?;
            // A server that broke, or a gateway that gave up, cannot say how far the batch got.
            *may_be_stored |= matches!(response.status().as_u16(), 500 | 502 | 504);
            match wait_before_retry(response.status(), response.headers(), retries) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Ok(response),
            }
            retries += 1;
        }
    }

    fn encode(&self, spans: &[Span]) -> Result<Bytes> {
        let request = self.encoding.encode_request(&self.settings.resource, spans)?;
        if !self.settings.gzip {
            return Ok(request.into());
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        std::io::Write::write_all(&mut encoder, &request)?;
        Ok(encoder.finish()?.into())
    }

    async fn post(&self, body: Bytes) -> reqwest::Result<reqwest::Response> {
        let mut headers = self.settings.headers.clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(self.encoding.content_type()));
        if self.settings.gzip {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let mut request = self.client.post(self.settings.url.clone()).headers(headers).body(body);
        if let Some(timeout) = self.settings.timeout {
            request = request.timeout(timeout);
        }
        request.send().await
    }

    /// Explains an answer whose status is not a success, with a remedy where the status suggests one.
    fn refusal(&self, status: StatusCode, complaint: Option<String>) -> ExportFailure {
        let message = complaint.and_then(|complaint| self.redacted(&complaint));
        let message = message.map(|message| format!(" ({message})")).unwrap_or_default();
        let advice = match status.as_u16() {
            300..=399 => "; redirects are not followed, so give the final address",
            401 | 403 => "; check the key in OTEL_EXPORTER_OTLP_HEADERS",
            404 | 405 => "; check the address: OTLP over HTTP is usually on port 4318",
            413 => "; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
            415 => "; check OTEL_EXPORTER_OTLP_PROTOCOL and OTEL_EXPORTER_OTLP_COMPRESSION, or unset them",
            429 | 500.. => "; try again later",
            _ => "",
        };
        ExportFailure::NotTaken(format!("it answered {status}{message}{advice}"))
    }

    /// Makes the collector's own message safe to print, since it may repeat a key that it was sent. Gives `None` for an
    /// empty message.
    fn redacted(&self, message: &str) -> Option<String> {
        let ExportSettings { url, headers, .. } = &self.settings;
        let mut secrets: Vec<String> = url.query_pairs().map(|(_, value)| value.into_owned()).collect();
        // A server that echoes the address gives its values as they were sent, still encoded.
        let encoded = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        secrets.extend(encoded.map(|(_, value)| value.into()));
        secrets.extend(url.password().map(Into::into));
        for value in headers.values() {
            // The token of `Bearer TOKEN` may come back alone.
            secrets.extend(String::from_utf8_lossy(value.as_bytes()).split_whitespace().map(Into::into));
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        let message = secrets.iter().fold(message.trim().to_owned(), |message, secret| message.replace(secret, "***"));
        (!message.is_empty()).then(|| shortened(&printable(&message), QUOTE_LIMIT))
    }
}

/// The encoding that an answer's own content type names. Some backends answer a protobuf request in JSON.
fn encoding_of_answer(headers: &HeaderMap) -> OtlpEncoding {
    match headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()) {
        Some(kind) if kind.contains("protobuf") => OtlpEncoding::Protobuf,
        _ => OtlpEncoding::Json,
    }
}

/// Explains a request that got no answer, without its address, which may hold a key.
fn unanswered(error: reqwest::Error) -> ExportFailure {
    let never_left = error.is_connect() || error.is_builder();
    let reason = if error.is_timeout() {
        "it did not answer in time; check it, or raise OTEL_EXPORTER_OTLP_TIMEOUT".into()
    } else {
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        format!("{cause}; check that a collector takes OTLP over HTTP there, usually on port 4318")
    };
    if never_left { ExportFailure::NotTaken(reason) } else { ExportFailure::Unconfirmed(reason) }
}

/// How long to wait before trying again, or `None` to give up. OTLP allows a retry only after 429, 502, 503 and 504.
/// The wait is what `Retry-After` asks for, or else doubles from one second.
fn wait_before_retry(status: StatusCode, headers: &HeaderMap, retries: u32) -> Option<Duration> {
    if retries == RETRIES || !matches!(status.as_u16(), 429 | 502..=504) {
        return None;
    }
    let asked = headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let wait = Duration::from_secs(asked.unwrap_or(1 << retries));
    (wait <= LONGEST_WAIT).then_some(wait)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_passing_trouble_is_retried_and_not_for_ever() {
        for (status, asked, retries, seconds) in [
            (503, None, 0, Some(1)),
            (502, None, 2, Some(4)),
            (429, Some(7), 0, Some(7)),
            (429, Some(3600), 0, None),
            (503, None, RETRIES, None),
            (500, None, 0, None),
            (400, Some(1), 0, None),
        ] {
            let headers = asked.into_iter().map(|seconds: u64| (RETRY_AFTER, HeaderValue::from(seconds))).collect();
            let wait = wait_before_retry(StatusCode::from_u16(status).unwrap(), &headers, retries);
            assert_eq!(wait, seconds.map(Duration::from_secs), "{status}");
        }
    }
}
