//! Sends one batch of spans, and says what became of it.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, StatusCode};
use rust_decimal::prelude::ToPrimitive;

use super::settings::Settings;
use super::wire::{Refusal, Request, Response, Span};
use crate::platform::http::{self, Environment};
use crate::platform::text::{printable, shortened};

const AUTHORITIES: [&str; 2] = ["OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE", "OTEL_EXPORTER_OTLP_CERTIFICATE"];
const RETRIES: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const ANSWER_LIMIT: usize = 64 * 1024;
const QUOTE_LIMIT: usize = 300;

pub struct Collector {
    client: Client,
    settings: Settings,
}

pub struct Receipt {
    pub rejected: usize,
    pub remark: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    NotTaken(String),
    /// The batch left, and may have been stored.
    #[error("{0}")]
    Unconfirmed(String),
}

impl Collector {
    pub fn new(settings: Settings, environment: &Environment) -> Result<Self> {
        Ok(Self { client: http::client_trusting(environment, &AUTHORITIES)?, settings })
    }

    /// Without the parts that may hold a key.
    pub fn address(&self) -> String {
        self.settings.url.origin().ascii_serialization() + self.settings.url.path()
    }

    pub fn batch_size(&self) -> usize {
        self.settings.batch_size
    }

    pub async fn send(&self, spans: &[Span]) -> Result<Receipt, Failure> {
        let body = self.encode(spans).map_err(|error| Failure::NotTaken(error.to_string()))?;
        let mut retries = 0;
        let response = loop {
            let response = self.post(body.clone()).await.map_err(unanswered)?;
            match wait_before_retry(response.status(), response.headers(), retries) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => break response,
            }
            retries += 1;
        };
        let status = response.status();
        let answer = http::body_within(response, ANSWER_LIMIT).await;
        if !status.is_success() {
            return Err(self.refusal(status, &answer.unwrap_or_default()));
        }
        self.receipt(&answer.map_err(|error| Failure::Unconfirmed(error.to_string()))?, spans.len())
    }

    fn encode(&self, spans: &[Span]) -> Result<Bytes> {
        let json = serde_json::to_vec(&Request::new(&self.settings.resource, spans))?;
        if !self.settings.gzip {
            return Ok(json.into());
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        std::io::Write::write_all(&mut encoder, &json)?;
        Ok(encoder.finish()?.into())
    }

    async fn post(&self, body: Bytes) -> reqwest::Result<reqwest::Response> {
        let mut headers = self.settings.headers.clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if self.settings.gzip {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let mut request = self.client.post(self.settings.url.clone()).headers(headers).body(body);
        if let Some(timeout) = self.settings.timeout {
            request = request.timeout(timeout);
        }
        request.send().await
    }

    fn receipt(&self, answer: &[u8], sent: usize) -> Result<Receipt, Failure> {
        let response = match answer.trim_ascii() {
            [] => Response::default(),
            // A backend's own web page answers 200 on any path.
            json => serde_json::from_slice(json).map_err(|_| {
                Failure::Unconfirmed("its answer is not OTLP; use the collector's HTTP port, usually 4318".into())
            })?,
        };
        let partial = response.partial_success.unwrap_or_default();
        let rejected = partial.rejected_spans.to_usize().unwrap_or(sent).min(sent);
        Ok(Receipt { rejected, remark: self.quote(&partial.error_message) })
    }

    fn refusal(&self, status: StatusCode, answer: &[u8]) -> Failure {
        let message = serde_json::from_slice::<Refusal>(answer).ok().and_then(|refusal| self.quote(&refusal.message));
        let message = message.map(|message| format!(" ({message})")).unwrap_or_default();
        let advice = match status.as_u16() {
            300..=399 => "; redirects are not followed, so give the final address",
            401 | 403 => "; check the key in OTEL_EXPORTER_OTLP_HEADERS",
            404 | 405 => "; check the address: OTLP over HTTP is usually on port 4318",
            413 => "; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
            415 => "; it has to take OTLP as JSON, as the OpenTelemetry Collector does",
            429 | 500.. => "; try again later",
            _ => "",
        };
        let reason = format!("it answered {status}{message}{advice}");
        match status.as_u16() {
            // A server that broke, or a gateway that gave up, cannot say how far the batch got.
            500 | 502 | 504 => Failure::Unconfirmed(reason),
            _ => Failure::NotTaken(reason),
        }
    }

    /// The collector's own words, which may repeat a key that it was sent.
    fn quote(&self, message: &str) -> Option<String> {
        let Settings { url, headers, .. } = &self.settings;
        let mut secrets: Vec<String> = url.query_pairs().map(|(_, value)| value.into_owned()).collect();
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

fn unanswered(error: reqwest::Error) -> Failure {
    let never_left = error.is_connect() || error.is_builder();
    let reason = if error.is_timeout() {
        "it did not answer in time; check it, or raise OTEL_EXPORTER_OTLP_TIMEOUT".into()
    } else {
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        format!("{cause}; check that a collector takes OTLP over HTTP there, usually on port 4318")
    };
    if never_left { Failure::NotTaken(reason) } else { Failure::Unconfirmed(reason) }
}

/// OTLP allows another try after these statuses alone.
fn wait_before_retry(status: StatusCode, headers: &HeaderMap, retries: u32) -> Option<Duration> {
    if retries == RETRIES || !matches!(status.as_u16(), 429 | 502..=504) {
        return None;
    }
    let asked = headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    Some(Duration::from_secs(asked.unwrap_or(1 << retries))).filter(|wait| *wait <= LONGEST_WAIT)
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
