//! The cookies by which ChatGPT's load balancers keep a client on one server. Codex returns them
//! only to ChatGPT's own hosts, and so not to us. They are kept in memory, and no account's cookie is.

use axum::http::{HeaderMap, HeaderValue, header};
use cookie_store::{CookieStore, RawCookie};
use parking_lot::Mutex;
use url::Url;

/// OpenAI's own, and Cloudflare's.
const PREFIXES: [&str; 4] = ["__oailb", "__cf", "_cf", "cf_"];

#[derive(Default)]
pub struct Cookies(Mutex<CookieStore>);

impl Cookies {
    pub fn keep(&self, url: &Url, response: &HeaderMap) {
        let offered = response.get_all(header::SET_COOKIE).iter();
        let offered = offered.filter_map(|line| RawCookie::parse(line.to_str().ok()?.to_owned()).ok());
        let wanted = offered.filter(|cookie| PREFIXES.iter().any(|prefix| cookie.name().starts_with(prefix)));
        self.0.lock().store_response_cookies(wanted, url);
    }

    /// A `Cookie` header of the user's own stays as it is.
    pub fn add_to(&self, url: &Url, request: &mut HeaderMap) {
        let pairs: Vec<String> =
            self.0.lock().get_request_values(url).map(|(name, value)| format!("{name}={value}")).collect();
        if !pairs.is_empty()
            && let Ok(mut value) = HeaderValue::from_str(&pairs.join("; "))
        {
            value.set_sensitive(true);
            request.entry(header::COOKIE).or_insert(value);
        }
    }
}
