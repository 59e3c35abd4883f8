//! Classifies the ways in which the upstream fails a request, by what each means for another attempt.

use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::platform::text::pattern;

/// The codes by which a policy or a content filter blocks a request.
const POLICY_BLOCKS: [&str; 7] = [
    "cyber_policy",
    "bio_policy",
    "misalignment_policy_violation",
    "content_policy_violation",
    "content_filter",
    "invalid_prompt",
    "inference_hook_denied",
];
/// The codes of limits on the whole account.
const ACCOUNT_LIMITS: [&str; 5] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "project_spend_limit_exceeded",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
];
/// The codes of limits that can be one model's alone, unlike [`ACCOUNT_LIMITS`]: a plan may have a separate allowance
/// for a model.
const RATE_LIMITS: [&str; 4] = ["rate_limit_exceeded", "usage_limit_reached", "flex_unavailable", "slow_down"];
/// The codes on which Codex reconnects by itself.
const RECONNECTS: [&str; 2] = ["previous_response_not_found", "websocket_connection_limit_reached"];
/// The codes that show a refusal in an error which has no HTTP status.
const REFUSALS: [&str; 4] = ["model_not_found", "unsupported_value", "usage_not_included", "invalid_request_error"];

/// A failure of the upstream, reduced to what we act on. It holds none of the upstream's words, which can quote the
/// request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UpstreamError {
    /// The HTTP status, if the failure came with one.
    pub status: Option<u16>,
    pub kind: ErrorKind,
    /// Whether the request failed only because the flex tier has no room.
    pub is_flex_busy: bool,
    retry: Option<RetryTime>,
}

impl UpstreamError {
    /// The error for a connection that broke before the response had ended.
    pub const LOST: Self = Self { status: None, kind: ErrorKind::Transient, is_flex_busy: false, retry: None };
    /// The error for a connection that could not be made.
    pub const UNREACHABLE: Self = Self { status: None, kind: ErrorKind::Unreachable, is_flex_busy: false, retry: None };

    /// Reads an HTTP response that has failed. `header` looks up one of its headers by name.
    pub fn from_http<'h>(status: u16, body: &[u8], header: impl Fn(&str) -> Option<&'h str>) -> Self {
        Self::read(Some(status), &serde_json::from_slice(body).unwrap_or_default(), header)
    }

    /// Reads an `error` or a `response.failed` event.
    pub fn from_event<'h>(json: &str, header: impl Fn(&str) -> Option<&'h str>) -> Self {
        let event: Value = serde_json::from_str(json).unwrap_or_default();
        let status = ["status", "status_code"].iter().find_map(|name| u16::deserialize(&event[name]).ok());
        Self::read(status, &event, header)
    }

    /// Reads the reason that a `response.incomplete` event gives.
    pub fn incomplete(reason: &str) -> Self {
        let kind = if POLICY_BLOCKS.contains(&reason) { ErrorKind::PolicyBlock } else { ErrorKind::Incomplete };
        Self { status: None, kind, is_flex_busy: false, retry: None }
    }

    /// The time at which the upstream will take the request again, if it has said.
    pub fn retry_at(&self, now: Timestamp) -> Option<Timestamp> {
        match self.retry? {
            RetryTime::At(time) => Some(time),
            RetryTime::After(wait) => now.checked_add(wait).ok(),
        }
    }

    /// Whether the upstream turned the request down, and so generated and billed nothing. The caller has to rule out an
    /// incomplete response first, for which this is true too, although that is billed.
    pub fn is_refusal(&self) -> bool {
        match self.status {
            Some(status) => status < 500,
            None => self.kind != ErrorKind::Transient,
        }
    }

    /// Classifies an error's JSON. Upstreams and gateways differ in where they put an error, and in which field names
    /// it. A code is also recognised inside the error that a gateway wraps round it.
    fn read<'h>(status: Option<u16>, body: &Value, header: impl Fn(&str) -> Option<&'h str>) -> Self {
        let error =
            [&body["error"], &body["response"]["error"], &body["detail"]].into_iter().find(|part| !part.is_null());
        let error = error.unwrap_or(body);
        let text = error.to_string();
        let codes = codes_in(&text);
        let is_any = |wanted: &[&str]| codes.iter().any(|code| wanted.contains(code));
        let message = error["message"].as_str().or(error.as_str()).unwrap_or_default();
        let kind = match status {
            _ if is_any(&POLICY_BLOCKS) => ErrorKind::PolicyBlock,
            _ if is_any(&ACCOUNT_LIMITS) => ErrorKind::AccountLimit,
            // These codes count only at the error's top level, since Codex would not recognise one that is wrapped.
            _ if RECONNECTS.iter().any(|code| error["code"] == *code || error["type"] == *code) => ErrorKind::Reconnect,
            _ if is_any(&["invalid_encrypted_content"]) => ErrorKind::ForeignReasoning,
            _ if message.contains("encrypted content") || message.contains("encrypted_content") => {
                ErrorKind::ForeignReasoning
            }
            _ if is_any(&["context_length_exceeded"]) => ErrorKind::TooLarge,
            Some(413) => ErrorKind::TooLarge,
            Some(401) => ErrorKind::Unauthorized,
            Some(402 | 429) => ErrorKind::Limited,
            Some(408 | 500..) => ErrorKind::Transient,
            _ if is_any(&RATE_LIMITS) => ErrorKind::Limited,
            None if is_any(&["server_error", "server_is_overloaded"]) => ErrorKind::Transient,
            // An error with no status is taken for the server's, unless its code shows a refusal.
            None if !is_any(&REFUSALS) => ErrorKind::Transient,
            _ => ErrorKind::Refused,
        };
        let at = error["resets_at"].as_i64().and_then(|second| Timestamp::from_second(second).ok());
        let after = error["resets_in_seconds"].as_f64().and_then(seconds);
        Self {
            status,
            kind,
            is_flex_busy: is_any(&["flex_unavailable"]),
            retry: at.map(RetryTime::At).or(after.map(RetryTime::After)).or_else(|| retry_after(header)),
        }
    }
}

/// The class of an [`UpstreamError`], which decides whether and how a request is tried again.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum ErrorKind {
    /// A policy or a content filter has blocked the request, as it would for any model.
    #[strum(serialize = "a policy block")]
    PolicyBlock,
    /// The whole account is out of credit or quota, so that no model can be paid for.
    #[strum(serialize = "the account's spending limit")]
    AccountLimit,
    /// The connection or its chain of responses has expired. Codex recovers by itself, with a new socket and its whole
    /// input.
    #[strum(serialize = "an expired connection")]
    Reconnect,
    /// The sign-in was refused. Codex may cure that by refreshing its login.
    #[strum(serialize = "a refused sign-in")]
    Unauthorized,
    /// The model cannot read encrypted reasoning in the input, which another model wrote.
    #[strum(serialize = "another model's reasoning")]
    ForeignReasoning,
    /// The request exceeds the model's context window, or the size that the server takes.
    #[strum(serialize = "too large a request")]
    TooLarge,
    /// The request was turned down for any other reason, such as an unknown model.
    #[strum(serialize = "a refusal")]
    Refused,
    /// A rate limit or a plan's usage limit was met, which may be this model's alone.
    #[strum(serialize = "a rate or usage limit")]
    Limited,
    /// The model stopped before its answer was whole, as at its limit of output.
    #[strum(serialize = "a response that was cut short")]
    Incomplete,
    /// The server failed or the connection was lost, so the same request may succeed later.
    #[strum(serialize = "a server error or a lost connection")]
    Transient,
    /// No connection to the upstream could be made.
    #[strum(serialize = "an unreachable upstream")]
    Unreachable,
}

impl ErrorKind {
    /// Whether the failure is caused by what was asked or answered, and not by the upstream's health or the account.
    pub fn is_caused_by_content(self) -> bool {
        matches!(self, Self::PolicyBlock | Self::TooLarge | Self::Incomplete)
    }

    /// Whether no other model is to be tried. Routing is no way round a policy block, and at a limit of the whole
    /// account no model can be paid for. A rate limit or a plan's usage limit is not final, since it can be one model's
    /// alone.
    pub fn is_final(self) -> bool {
        matches!(self, Self::PolicyBlock | Self::AccountLimit)
    }
}

/// When the upstream says that a request may be tried again.
#[derive(Clone, Copy, Debug, PartialEq)]
enum RetryTime {
    At(Timestamp),
    After(SignedDuration),
}

/// Every `code` and `type` in an error. A gateway puts the upstream's under its own, or quotes them in its message,
/// as JSON or as Python prints it.
fn codes_in(error: &str) -> Vec<&str> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)["'](?:code|type)\\*["']\s*:\s*\\*["'](\w+)"#));

    CODE.captures_iter(error).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// Reads the header `retry-after-ms`, or else `retry-after`, which holds seconds or a date.
fn retry_after<'h>(header: impl Fn(&str) -> Option<&'h str>) -> Option<RetryTime> {
    let number = |name| header(name)?.trim().parse::<f64>().ok();
    let wait = number("retry-after-ms").map(|milliseconds| milliseconds / 1000.0).or_else(|| number("retry-after"));
    let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header("retry-after")?).ok();
    wait.and_then(seconds).map(RetryTime::After).or_else(|| date().map(RetryTime::At))
}

fn seconds(count: f64) -> Option<SignedDuration> {
    SignedDuration::try_from_secs_f64(count).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::ErrorKind::*;
    use super::*;

    #[test]
    fn each_way_of_saying_no_has_its_kind() {
        for (status, body, kind) in [
            (400, json!({"error": {"code": "cyber_policy"}}), PolicyBlock),
            (403, json!({"error": {"type": "content_policy_violation", "code": 403}}), PolicyBlock),
            (400, json!({"detail": "not supported when using Codex with a ChatGPT account"}), Refused),
            (400, json!({"error": {"message": "The encrypted content could not be verified."}}), ForeignReasoning),
            (429, json!({"error": {"type": "usage_limit_reached"}}), Limited),
            (403, json!({"error": {"code": "insufficient_quota"}}), AccountLimit),
            (429, json!({"error": {"code": "credit_balance_exhausted"}}), AccountLimit),
            (400, json!({"error": {"code": "invalid_prompt"}}), PolicyBlock),
            (400, json!({"error": {"code": "previous_response_not_found"}}), Reconnect),
            (302, json!("moved"), Refused),
            (413, json!(null), TooLarge),
            (529, json!([]), Transient),
        ] {
            assert_eq!(UpstreamError::from_http(status, body.to_string().as_bytes(), |_| None).kind, kind, "{body}");
        }
        for (code, kind) in [
            ("bio_policy", PolicyBlock),
            ("project_spend_limit_exceeded", AccountLimit),
            ("flex_unavailable", Limited),
            ("server_is_overloaded", Transient),
            ("model_not_found", Refused),
        ] {
            for event in [json!({"response": {"error": {"code": code}}}), json!({"type": "error", "code": code})] {
                assert_eq!(UpstreamError::from_event(&event.to_string(), |_| None).kind, kind, "{event}");
            }
        }
    }

    #[test]
    fn a_code_is_known_however_a_gateway_wraps_it() {
        for (code, kind) in [
            ("cyber_policy", PolicyBlock),
            ("credit_balance_exhausted", AccountLimit),
            ("context_length_exceeded", TooLarge),
            ("previous_response_not_found", Refused),
        ] {
            let original = json!({"error": {"code": code}});
            for wrapped in [
                json!({"code": "400", "provider_specific_fields": {"code": code}}),
                json!({"code": "400", "message": format!("BadRequestError - {original:#}")}),
                json!({"code": 400, "metadata": {"raw": json!({"message": original.to_string()}).to_string()}}),
                json!(format!("Error code: 400 - {{'error': {{'code': '{code}'}}}}")),
            ] {
                let body = json!({"error": wrapped}).to_string();
                assert_eq!(UpstreamError::from_http(400, body.as_bytes(), |_| None).kind, kind, "{body}");
            }
        }
    }

    #[test]
    fn a_code_that_is_only_mentioned_or_stands_outside_the_error_does_not_count() {
        let error = json!({"code": "model_not_found", "message": "There is no model cyber_policy."});
        let event = json!({"response": {"error": error, "metadata": {"code": "cyber_policy"}}});
        assert_eq!(UpstreamError::from_event(&event.to_string(), |_| None).kind, Refused);
    }

    #[test]
    fn the_stated_time_is_read_wherever_it_stands() {
        let second = |error: UpstreamError| error.retry_at(Timestamp::UNIX_EPOCH).map(Timestamp::as_second);
        let with = |name: &'static str, value| {
            UpstreamError::from_http(429, b"", move |asked| (asked == name).then_some(value))
        };
        assert_eq!(second(with("retry-after", "30")), Some(30));
        assert_eq!(second(with("retry-after-ms", "2000")), Some(2));
        assert_eq!(second(with("retry-after", "Thu, 01 Jan 1970 00:01:00 GMT")), Some(60));
        assert_eq!(second(with("retry-after", "1e400")), None);
        assert_eq!(second(UpstreamError::from_event(r#"{"error":{"resets_at":900}}"#, |_| None)), Some(900));
    }
}
