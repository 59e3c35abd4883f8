//! Who may use the proxy, and for which URL.

use std::net::SocketAddr;

use axum::http::{Request, StatusCode, header};
use url::Url;

use crate::codex::upstream::Upstream;
use crate::platform::token::Token;
use crate::session::Caller;

pub struct Access {
    authority: String,
    secrets: [(Caller, Token); 2],
    base_url: Url,
    base_path: String,
}

pub struct Target {
    pub url: Url,
    /// Below the upstream's base.
    pub path: String,
}

impl Access {
    pub fn new(address: SocketAddr, upstream: &Upstream) -> Self {
        Self {
            authority: address.to_string(),
            secrets: [Caller::Codex, Caller::Judge].map(|caller| (caller, Token::random())),
            base_url: upstream.base_url.clone(),
            base_path: upstream.base_path().to_owned(),
        }
    }

    pub fn url_for(&self, caller: Caller) -> String {
        let secret = self.secrets.iter().find(|(owner, _)| *owner == caller).map_or("", |(_, secret)| secret.as_str());
        format!("http://{}/{secret}{}", self.authority, self.base_path)
    }

    /// A web page can reach loopback too, but cannot hide its origin or fake our host.
    pub fn admit<Body>(&self, request: &Request<Body>) -> Result<(Caller, Target), StatusCode> {
        let headers = request.headers();
        let is_ours = headers.get(header::HOST).is_some_and(|host| *host == self.authority);
        let from_browser = headers.contains_key(header::ORIGIN) || headers.contains_key("sec-fetch-site");
        if !is_ours || from_browser || request.uri().authority().is_some() {
            return Err(StatusCode::FORBIDDEN);
        }
        self.target(request.uri().path(), request.uri().query()).ok_or(StatusCode::NOT_FOUND)
    }

    fn target(&self, path: &str, query: Option<&str>) -> Option<(Caller, Target)> {
        let path = path.strip_prefix('/')?;
        let (offered, path) = path.split_at(path.find('/')?);
        let (caller, _) = self.secrets.iter().find(|(_, secret)| secret.matches(offered))?;
        let mut url = self.base_url.clone();
        // Setting the path resolves `..` in every spelling, so the test of the prefix comes after it.
        url.set_path(path);
        let queries: Vec<&str> = self.base_url.query().into_iter().chain(query).collect();
        url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
        let path = url.path().strip_prefix(&self.base_path).filter(|rest| rest.starts_with('/'))?.to_owned();
        Some((*caller, Target { url, path }))
    }
}
