//! Sends one request to Jev or to a decider service, and names what went wrong. A request is never retried.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::USER_AGENT;
use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::question::Question;
use super::reply::Reply;
use super::route::Endpoint;
use crate::platform::http::{self, BodyError, HttpClients};
use crate::platform::trace::OrLog;
use crate::terms::protocol::{DEADLINE_HEADER, Decision, REPLY_LIMIT, State};

/// Our `User-Agent`. Jev's firewall turns away a client that gives no name.
const OUR_NAME: &str = concat!("route-codex/", env!("CARGO_PKG_VERSION"));

/// An HTTP client for one endpoint, which is Jev's own or a decider service's. It sets no timeout, which is left to its
/// caller.
#[derive(Clone, Debug)]
pub struct JevClient {
    pub http: HttpClients,
    pub endpoint: Endpoint,
}

impl JevClient {
    /// Asks the version of Jev called `model` some questions, each under its id, about one state.
    pub async fn ask(
        &self,
        model: &str,
        state: &State,
        questions: &BTreeMap<&str, Question<'_>>,
    ) -> Result<Reply, JevError> {
        #[derive(Serialize)]
        struct Request<'a> {
            model: &'a str,
            state: &'a State,
            questions: &'a BTreeMap<&'a str, Question<'a>>,
        }

        self.send(self.request(Method::POST).json(&Request { model, state, questions })).await
    }

    /// Asks a decider service for a decision. The service is told the deadline, so that it does not pay for an answer
    /// that would come after it.
    pub async fn ask_service(&self, state: &State, deadline: Duration) -> Result<Decision, JevError> {
        let request = self.request(Method::POST).header(DEADLINE_HEADER, deadline.as_millis().to_string());
        self.send(request.json(state)).await
    }

    /// Sends a request with the credential, and reads the reply as a `T`, or else works out which [`JevError`] it is.
    async fn send<T: DeserializeOwned>(&self, mut request: RequestBuilder) -> Result<T, JevError> {
        if let Some(credential) = &self.endpoint.credential {
            request = request.header(&credential.name, &credential.value);
        }
        let response = request
            .send()
            .await
            .map_err(|error| if error.is_connect() { JevError::Unreachable } else { JevError::Broken })?;
        let status = response.status().as_u16();
        let body = http::body_within(response, REPLY_LIMIT).await;
        let says = |words: &str| body.as_ref().is_ok_and(|body| memchr::memmem::find(body, words.as_bytes()).is_some());
        match (status, &body) {
            (200, Ok(body)) => serde_json::from_slice(body).map_err(|_| JevError::Malformed),
            (200, Err(BodyError::TooLarge)) => Err(JevError::Malformed),
            (200, Err(BodyError::Broken)) => Err(JevError::Broken),
            (400, _) if says("Unknown model") || (says("Model ") && says(" does not exist")) => {
                Err(JevError::UnknownVersion)
            }
            // The firewall answers with a web page, or with a bare error code if it dislikes the `User-Agent`.
            (403, _) if says("<html") || says("error code: 1010") => Err(JevError::Firewall),
            (401, _) => Err(self.key_refusal(status)),
            (403, _) if says("authentication_error") => Err(self.key_refusal(status)),
            _ => Err(JevError::Status(status)),
        }
    }

    /// Names a failure to authenticate, by whether we sent a key at all.
    fn key_refusal(&self, status: u16) -> JevError {
        match self.endpoint.credential {
            Some(_) => JevError::KeyRefused(status),
            None => JevError::KeyMissing(status),
        }
    }

    /// Opens a connection and leaves it in the pool, so that the first question does not wait for TLS.
    pub async fn connect(&self) {
        let sent = self.request(Method::HEAD).send().await;
        // The URL is left out of the log, since it could hold a credential.
        sent.map_err(reqwest::Error::without_url).or_log("cannot connect to Jev ahead of time");
    }

    /// Starts a request under our name. The name is not set on the pool, which also carries Codex's requests,
    /// unchanged.
    fn request(&self, method: Method) -> RequestBuilder {
        self.http.request(method, self.endpoint.url.clone()).header(USER_AGENT, OUR_NAME)
    }
}

/// Why Jev or a decider service gave no usable answer. It holds nothing from the reply's body, which can echo the
/// state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JevError {
    /// No connection was made, so nothing was sent.
    #[error("Jev could not be reached; check your network and proxy settings")]
    Unreachable,
    /// The connection failed after the request may have been sent.
    #[error("the connection to Jev broke off")]
    Broken,
    #[error("Jev did not answer in time; if that lasts: `route-codex config set jev.deadline_ms 3000`")]
    Timeout,
    /// The reply had an HTTP status that no other variant explains.
    #[error("Jev answered HTTP {}: {}", .0, remedy(*.0))]
    Status(u16),
    #[error("the key was refused (HTTP {0}); put a valid one where `route-codex status` says that it comes from")]
    KeyRefused(u16),
    #[error(
        "Jev wants a key (HTTP {0}), and none was sent; give `route-codex setup` one, or for a decider service set jev.decider_auth_env"
    )]
    KeyMissing(u16),
    #[error("Jev's firewall blocked the request (HTTP 403); text that looks like a shell command can set it off")]
    Firewall,
    #[error(
        "Jev does not serve the pinned version (HTTP 400); name a current one: `route-codex config set jev.model VERSION`"
    )]
    UnknownVersion,
    /// The reply was too large, could not be parsed, or had no believable choice.
    #[error("Jev's answer could not be used")]
    Malformed,
    #[error(
        "another version of Jev answered than the pinned one; `route-codex report last --json` shows it, and `route-codex config set jev.model VERSION` pins it"
    )]
    OtherVersion,
}

impl JevError {
    /// Whether the request may have been billed. HTTP 502 and 504 come from a gateway that may have passed it on.
    pub fn may_have_cost(self) -> bool {
        matches!(self, Self::Broken | Self::Timeout | Self::Status(502 | 504) | Self::Malformed | Self::OtherVersion)
    }

    /// Whether it is worth asking the next question of a batch. It is not after a failure that is taken to last: a bad
    /// key or version, HTTP 402 to 404, or no connection, which usually means a wrong address.
    pub fn may_be_temporary(self) -> bool {
        let needs_another_key = matches!(self, Self::KeyRefused(_) | Self::KeyMissing(_));
        let lasts =
            matches!(self, Self::Unreachable | Self::Status(402..=404) | Self::UnknownVersion | Self::OtherVersion);
        !needs_another_key && !lasts
    }

    /// The HTTP status with which the request was refused, if it was.
    pub fn http_status(self) -> Option<u16> {
        match self {
            Self::Status(status) | Self::KeyRefused(status) | Self::KeyMissing(status) => Some(status),
            Self::Firewall => Some(403),
            Self::UnknownVersion => Some(400),
            _ => None,
        }
    }
}

/// Tells the user what an HTTP status means, and what to do about it.
fn remedy(status: u16) -> &'static str {
    match status {
        402 => "the account is out of credit; top it up",
        403 => "this request is not permitted; check the account's settings",
        404 => "nothing is served at that URL; check it, and jev.model",
        429 => "too many requests; run fewer sessions at once, or raise the account's limit",
        500.. => "the service is in trouble; the next task tries again",
        _ => "it did not accept the request; check jev.model",
    }
}
