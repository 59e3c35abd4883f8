//! Finds credentials in text, so that it can be withheld ([`holds_secret`]) or masked ([`redacted`]).
//!
//! A credential is recognised in one of three ways: by a format that its issuer documents ([`FORMATS`]), by a place
//! where only a password can stand ([`SURE_PLACES`]), or by a random-looking value in a place where one might
//! ([`LIKELY_PLACES`]).

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

const MASK: &[u8] = b"[secret]";

/// Whether the text holds anything that looks like a credential.
pub fn holds_secret(text: &str) -> bool {
    find_secrets(text.as_bytes()).next().is_some()
}

/// The text with each credential replaced by `[secret]`. Only the value goes, as in `DB_PASS=[secret]`, so that the
/// text still says what was done.
pub fn redacted(text: &str) -> String {
    let bytes = text.as_bytes();
    let mut found: Vec<Range<usize>> = find_secrets(bytes).collect();
    found.sort_by_key(|secret| secret.start);
    let mut kept = Vec::with_capacity(bytes.len());
    let mut end = 0;
    for secret in found {
        if secret.start >= end {
            kept.extend_from_slice(&bytes[end..secret.start]);
            kept.extend_from_slice(MASK);
        }
        end = end.max(secret.end);
    }
    kept.extend_from_slice(&bytes[end..]);
    String::from_utf8_lossy(&kept).into_owned()
}

/// A JSON value with every string in it redacted, however deep.
pub fn redacted_json(value: Value) -> Value {
    match value {
        Value::String(text) => redacted(&text).into(),
        Value::Array(items) => items.into_iter().map(redacted_json).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, redacted_json(field))).collect(),
        other => other,
    }
}

/// Patterns for text that is a credential by its shape alone. A bare run of hex or base64 is not among them: it is far
/// more often a commit, a digest or an id.
const FORMATS: &[&str] = &[
    // After a private key's header, only the key's own lines match, so that a header cannot hide code from the judge.
    r#"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-*(?:(?:\\[nr]|[\s"',+-])*(?:[A-Za-z0-9+/=]{32,}|MII[A-Za-z0-9+/=]*|(?:Proc-Type|DEK-Info): [\w,-]+|[A-Za-z0-9+/=]*(?:\\[nr]|[\s"',+])*-+END [A-Z0-9 ]*-+))*"#,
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

/// Patterns for places where any value is a password, unless it is one of the [`PLACEHOLDERS`] or [`ORDINARY_WORDS`].
/// The first group that matches is the value.
const SURE_PLACES: &[&str] = &[
    r"://[^\s:/@]*:([^\s/@]{3,})@",
    r#"(?:PASSWORD|SHORT_NAME|(?i:secret|secret_?key))\\?["']?\]?(?:: *&?\w+)? *(?::=|=>|[:=]) *QUOTED"#,
    r"(?:PASS(?:WORD|WD|PHRASE)|_PASS|_PWD|_PW|SECRET|SECRET_KEY)=BARE",
    r"(?:[;?&](?i:password|passwd|pwd)|\.password)=BARE",
    r"(?m:^[ \t+-]*[\w.-]*PASSWORD(?:: +| *= *)([a-z]{5,}|[0-9]{4,})\r?$)",
    r"--[a-z-]*pass(?:word|wd|phrase)?(?:=| +)(?:QUOTED|BARE)",
    r"\b(?:mysql\w*|mariadb\S*)(?: [^\n|;&]*?)? -p(?:QUOTED|BARE)",
    r"\b(?:sshpass|mongo(?:sh|dump|restore)?|(?:docker|podman|az|oc) login)(?: [^\n|;&]*?)?? -p *(?:QUOTED|BARE)",
    r"\b(?:redis-cli(?: [^\n|;&]*?)? -a|sqlcmd(?: [^\n|;&]*?)? -P|requirepass) +(?:QUOTED|BARE)",
    r#"\bcurl(?: [^\n|;&]*?)? (?:-u|--user)[ =]*["']?[^\s:]+:BARE"#,
    r"-pass(?:in|out)? pass:BARE",
    r"\bmachine \S+\s+login \S+\s+password BARE",
    r"(?i:identified (?:with \w+ )?by|(?:with|login|encrypted) password|password is|set_?password\() *QUOTED",
    r"<\w*PASSWORD>([^<\n]{4,})</",
    // The lines of a PGP key below its headers. The headers are free text and stay, so that they can hide no code.
    r#"PRIVATE KEY BLOCK-+(?:(?:\\[nr]|[\s"',+-])*(?:Version|Comment|Charset): [^\n\\]*)+(?:\\[nr]|[\s"',+-])*([A-Za-z0-9+/=]{32,}(?:(?:\\[nr]|[\s"',+-])+[A-Za-z0-9+/=]{32,})*)"#,
];

/// Patterns for places where a name, a type or a word of prose is as likely as a credential, so the value also has to
/// look random.
const LIKELY_PLACES: &[&str] = &[
    r"\b(sk-[\w-]{20,})",
    r"\b(?i:bearer|basic) +([\w.~+/=-]{16,})",
    r#"(?:PASSWORD["']?(?: *(?::=|=>|[:=]) *|(?: (?:for|of|to) (?:\S+ ){0,2}\S+)? is:? | to | )|SHORT_NAME["']? *= *|(?:\bpass|\bpwd?|_PASS|_pass)["']?: *)["'`]?([^\s"'`,;]{6,})"#,
    r#"(?i:secret|token|(?:api|access|secret|private|account|signing|encryption|master)[_ -]?key(?:_base)?)\\?["']?(?: *(?::=|=>|[:=]) *| is )\\?["'`]?([^\s"'`,;]{8,})"#,
    r#"(?:_KEY|_AUTH|_CREDENTIALS?)=["']?([A-Za-z0-9+/=_-]{20,})"#,
    r"--(?:[a-z]+-)*(?:secret|token|api-key) +BARE",
];

/// The patterns that four words in capitals stand for in [`SURE_PLACES`] and [`LIKELY_PLACES`].
///
/// `PASSWORD` is that word or a synonym, and `SHORT_NAME` a short form of it, such as `pwd`. `QUOTED` captures a value
/// in quotes. `BARE` captures one without, which ends where a shell's next command could begin.
const ABBREVIATIONS: &[(&str, &str)] = &[
    ("PASSWORD", r"(?i:pass(?:word|wd|phrase|code))"),
    ("SHORT_NAME", r"(?:(?:\b|_)(?i:pass|pwd|pw)|[a-z]P(?:ass|wd))"),
    ("QUOTED", r#"(?:\\?"([^"\n]{4,})"|'([^'\n]{4,})'|`([^`\s]{4,})`)"#),
    ("BARE", r#"([^\s"'`;|&=-][^\s"'`;|]{3,})"#),
];

/// Patterns for values that only stand for a credential: a variable, a template, a path, code, or a blank to fill in.
const PLACEHOLDERS: &[&str] = &[
    r"^(?:\$[{(]|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+)\b|[<{\[]|#\{|%[(s]|%\w+%|\*\*|\.\.\.|\s)",
    // Code between two strings, or a command inside a word. Masking it would hide it from the judge.
    r"^(?:[+,;)]|\.[$ ])|\$\(",
    r"^(?:~|\.\.?)/|^/(?:[a-z]+|Users)(?:/|$)",
    r"^(?:self|this|process|os|config|settings|req|request|args|env)\.",
    r"^(?i:x+$|your[_ -])|^[A-Z_]*(?:PASSWORD|SECRET)$",
    // A label, such as "Password is required", and words such as "sha256-hashed".
    r"(?i: pass(?:word|phrase)|pass(?:word|phrase) |^(?:sha|md|base|utf|argon|pbkdf|aes|oauth)-?[0-9]+(?:id)?(?:-[a-z]+)?[.?]?$)",
];

/// The pattern for a value that starts as a call, an index or a type does.
const CODE: &str = r"^[A-Za-z_][\w.:]*[(\[<]";

/// Words that follow `--password` in a sentence, or `password:` in a schema, and are not passwords.
const ORDINARY_WORDS: &str = "argument arguments boolean does doesn false field flag flags from hidden instead none null \
    option optional options parameter pass passwd password prompt prompts redacted required secret should string switch \
    text that true undefined value when which will with without";

/// The lists of patterns, each compiled into one expression. They are searched separately because matches of one
/// expression cannot overlap: a value that is dismissed as a placeholder, such as `${KEY:-ghp_…}`, would hide the key
/// inside it.
struct Patterns {
    formats: Regex,
    sure_places: Regex,
    likely_places: Regex,
    placeholders: Regex,
    code: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let any_of =
        |source: String| RegexBuilder::new(&source).unicode(false).build().expect("the built-in patterns are valid");
    let spelled_out = |places: &[&str]| {
        ABBREVIATIONS.iter().fold(places.join("|"), |source, (term, meaning)| source.replace(term, meaning))
    };
    Patterns {
        formats: any_of(FORMATS.join("|")),
        sure_places: any_of(spelled_out(SURE_PLACES)),
        likely_places: any_of(spelled_out(LIKELY_PLACES)),
        placeholders: any_of(PLACEHOLDERS.join("|")),
        code: any_of(CODE.into()),
    }
});

/// The byte ranges of the credentials in a text. They are not sorted, and may overlap.
fn find_secrets(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let values_in = |places: &'static Regex| {
        let values = places.captures_iter(text).filter_map(|place| place.iter().skip(1).flatten().next());
        values.filter(|value| !is_code(text, value.range()) && !PATTERNS.placeholders.is_match(value.as_bytes()))
    };
    let sure = values_in(&PATTERNS.sure_places).filter(|value| !is_ordinary(value.as_bytes()));
    let likely = values_in(&PATTERNS.likely_places).filter(|value| looks_random(value.as_bytes()));
    PATTERNS.formats.find_iter(text).chain(sure).chain(likely).map(|secret| secret.range())
}

/// Whether the value at a place in a text is [`CODE`]. A bare value may be cut off before its bracket closes. One in
/// quotes or in a URL is whole, so if it does not end with a bracket, it is a password that happens to hold one.
fn is_code(text: &[u8], place: Range<usize>) -> bool {
    let is_whole = matches!(text[..place.start].last(), Some(b'"' | b'\'')) || text.get(place.end) == Some(&b'@');
    let value = &text[place];
    PATTERNS.code.is_match(value) && (!is_whole || matches!(value.last(), Some(b')' | b']' | b'>')))
}

fn is_ordinary(value: &[u8]) -> bool {
    let word = String::from_utf8_lossy(value);
    let word = word.trim_end_matches(['.', ',', ':', '?', ')']);
    ORDINARY_WORDS.split(' ').any(|ordinary| word.eq_ignore_ascii_case(ordinary))
}

/// Whether a value mixes letters and digits, as a word of prose does not.
fn looks_random(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic)
}

#[cfg(test)]
mod tests;
