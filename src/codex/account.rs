//! Tells one ChatGPT account from another, by a digest of the login that Codex holds.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;

use super::upstream::ACCOUNT_HEADER;
use crate::platform::token::sha256_hex;
use crate::terms::AccountDigest;

/// How many hexadecimal digits of the SHA-256 an [`AccountDigest`] keeps.
const DIGEST_LENGTH: usize = 16;

/// The account that a request is made for, or `None` if it carries no ChatGPT login. `header` looks up a header of the
/// request by name.
pub fn of_request<'a>(header: impl Fn(&'static str) -> Option<&'a str>) -> Option<AccountDigest> {
    let token = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    of_login(Some(header(ACCOUNT_HEADER)?), token)
}

/// The account of a ChatGPT login. If `workspace` is not given, it is taken from the access token.
///
/// The members of a workspace share its id but each has a quota, so the digest covers the user as well.
pub fn of_login(workspace: Option<&str>, token: Option<&str>) -> Option<AccountDigest> {
    let login = token.and_then(login_in).unwrap_or_default();
    let workspace = workspace.or(login.chatgpt_account_id.as_deref())?;
    let user = login.chatgpt_user_id.as_deref().unwrap_or_default();
    Some(AccountDigest(sha256_hex(format!("{workspace}\n{user}"))[..DIGEST_LENGTH].to_owned()))
}

/// Reads the login from an access token, which is a JWT. Checking its signature is left to the upstream.
fn login_in(token: &str) -> Option<Login> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    Some(serde_json::from_slice::<TokenClaims>(&claims).ok()?.login)
}

/// The payload of a ChatGPT access token.
#[derive(Deserialize)]
struct TokenClaims {
    #[serde(rename = "https://api.openai.com/auth")]
    login: Login,
}

/// The workspace (which OpenAI calls the account) and the user that a token was issued for.
#[derive(Default, Deserialize)]
struct Login {
    chatgpt_account_id: Option<String>,
    chatgpt_user_id: Option<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn token(user: &str, expiry: u32) -> String {
        let login = json!({"chatgpt_account_id": "team", "chatgpt_user_id": user});
        let claims = json!({"exp": expiry, "https://api.openai.com/auth": login});
        format!("head.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
    }

    #[test]
    fn an_account_is_a_user_in_a_workspace_and_outlasts_its_token() {
        let ann = of_login(Some("team"), Some(&token("ann", 1)));
        assert!(ann.is_some());
        assert_eq!(ann, of_login(None, Some(&token("ann", 2))));
        assert_ne!(ann, of_login(Some("team"), Some(&token("bob", 1))));
        assert_ne!(ann, of_login(Some("home"), Some(&token("ann", 1))));
        assert_ne!(of_login(Some("team"), Some("opaque")), of_login(Some("home"), Some("opaque")));
    }

    #[test]
    fn a_request_with_an_api_key_has_no_account() {
        assert_eq!(of_request(|name| (name == "authorization").then_some("Bearer sk-key")), None);
    }
}
