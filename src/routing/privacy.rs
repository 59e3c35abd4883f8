//! Recognising credentials in text, from the formats that their issuers document.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// Each is a credential by its shape alone. A bare run of hex or base64 is not among them:
/// it is far more often a commit, a digest or an id.
const FORMATS: &[&str] = &[
    r#"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[^"]*"#,
    r"\bsk-(?:proj|svcacct|admin|ant|or)-[\w-]{16}[\w-]*",
    r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|whsec_|dop_v1_|shp(?:at|ss|ca)_)[A-Za-z0-9][A-Za-z0-9_-]{19,}",
    r"\bpypi-AgE[\w-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\b(?:AIza|ya29\.|GOCSPX-|SG\.)[\w.-]{28,}",
    r"\bx(?:ox[abeprs]|app)-[0-9][\w-]{10,}",
    r"hooks\.slack\.com/services/\w+/\w+/\w+",
    r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
    r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
];

/// Each marks a place where a credential is written. What stands there may be only a name for one.
const PLACES: &[&str] = &[
    r"\b(sk-[\w-]{20,})",
    r"://[^\s:/@]*:([^\s/@]{3,})@",
    r"\b(?i:bearer|basic) +([\w.~+/=-]{16,})",
    r#"(?i:passw(?:or)?d|secret|token|(?:api|access|secret|private|account)[_ -]?key)["']?(?: *[:=] *| is )["']?([^\s"',;]{8,})"#,
];

/// Apart, because a place that is dismissed would otherwise hide a format that begins inside it.
static SCREENS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [FORMATS, PLACES].map(|patterns| {
        RegexBuilder::new(&patterns.join("|")).unicode(false).build().expect("the built-in patterns are valid")
    })
});

pub fn holds_secret(text: &str) -> bool {
    SCREENS.iter().any(|screen| screen.captures_iter(text.as_bytes()).any(|found| is_secret(&found)))
}

pub fn redacted(text: &str) -> String {
    let replace = |found: &Captures<'_>| if is_secret(found) { b"[secret]".to_vec() } else { found[0].to_vec() };
    let bytes =
        SCREENS.iter().fold(text.as_bytes().to_vec(), |bytes, screen| screen.replace_all(&bytes, replace).into_owned());
    String::from_utf8_lossy(&bytes).into_owned()
}

/// In a place for a credential, a value counts if it mixes letters and digits, and is not code,
/// a path or a placeholder.
fn is_secret(found: &Captures<'_>) -> bool {
    let Some(value) = found.iter().skip(1).flatten().next().map(|value| value.as_bytes()) else {
        return true;
    };
    let stands_for_one = value.first().is_some_and(|first| b"$<{%/~.*".contains(first)) || value.contains(&b'(');
    let in_url = found[0].starts_with(b"://");
    let looks_random = value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic);
    !stands_for_one && (in_url || looks_random)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SECRET: &str = concat!(
        "sk-proj-[A-Za-z0-9_-]{48}|sk-or-v1-[0-9a-f]{64}|sk-a1[A-Za-z0-9]{46}|ghp_[A-Za-z0-9]{36}|AKIA[A-Z0-9]{16}",
        "|AIza[A-Za-z0-9_-]{35}|xoxb-[0-9]{12}-[A-Za-z0-9]{24}|eyJ[a-zA-Z]{12}\\.eyJ[a-zA-Z]{20}\\.[a-z]{20}",
        "|postgres://app:[a-z]{9}@db/x|Authorization: Bearer a1[a-z0-9]{30}|DB_PASSWORD=\"a1[a-z0-9]{9}\"",
        "|\"api_key\": \"a1[a-f0-9]{30}\"|-----BEGIN (RSA |OPENSSH )?PRIVATE KEY-----",
    );
    const ORDINARY: &str = concat!(
        "[0-9a-f]{40}|[0-9a-f]{7}|sha256:[0-9a-f]{64}|[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}",
        "|(/[a-z0-9]{1,12}){1,6}\\.rs|https://example.com:8080/a\\?b=1|git@github.com:a/b.git|task-runner-for-2-things-at-once",
        "|fix|the|password|token|secret|Bearer tokens|password: required|token = get_token2\\(\\)|api_key=\\$KEY_2_NAME|非常好",
    );

    fn prose() -> impl Strategy<Value = String> {
        prop::collection::vec(ORDINARY, 0..12).prop_map(|words| words.join(" "))
    }

    #[test]
    fn a_placeholder_does_not_hide_a_key_inside_it() {
        for text in
            [r#""private_key": "-----BEGIN PRIVATE KEY-----\nMIIE""#, "API_KEY=${KEY:-ghp_0123456789abcdefghijklmnop}"]
        {
            assert!(
                holds_secret(text) && !redacted(text).contains("MIIE") && !redacted(text).contains("ghp_"),
                "{text}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn ordinary_prompts_pass(text in prose()) {
            prop_assert!(!holds_secret(&text));
            prop_assert_eq!(redacted(&text), text);
        }

        #[test]
        fn a_secret_is_found_wherever_it_stands(before in prose(), secret in SECRET, after in prose()) {
            let text = format!("{before} {secret} {after}");
            prop_assert!(holds_secret(&text));
            prop_assert!(!redacted(&text).contains(&secret));
        }
    }
}
