//! Makes text safe and short enough to show, and has small helpers for wording it.

use textwrap::core::display_width;

/// Makes text safe to print on one line. Line breaks and tabs become spaces, and any other character that could steer a
/// terminal or reorder the line becomes U+FFFD.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| match c {
            '\n' | '\r' | '\t' => ' ',
            _ if c.is_control() || can_reorder(c) => char::REPLACEMENT_CHARACTER,
            _ => c,
        })
        .collect()
}

/// Whether a character can reorder or break a line: Unicode's direction marks, line and paragraph separators,
/// embeddings, overrides and isolates.
fn can_reorder(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Shortens text to at most `limit` bytes by cutting out its middle. A third of what is kept is from the start, and the
/// rest from the end.
pub fn shortened(text: &str, limit: usize) -> String {
    const GAP: &str = " […] ";
    if text.len() <= limit {
        return text.to_owned();
    }
    let room = limit.saturating_sub(GAP.len());
    let head = text.floor_char_boundary(room / 3);
    let tail = text.ceil_char_boundary(text.len() - (room - room / 3));
    format!("{}{GAP}{}", &text[..head], &text[tail..])
}

/// Cuts off the end of text that is wider than `columns`, and marks the cut with `…`, for a line that must not wrap.
pub fn clipped(text: &str, columns: usize) -> String {
    if display_width(text) <= columns {
        return text.to_owned();
    }
    let prefixes = text.char_indices().map(|(end, _)| &text[..end]);
    format!("{}…", prefixes.take_while(|prefix| display_width(prefix) < columns).last().unwrap_or_default())
}

/// Words a count with its noun: `1 call`, `2 calls`, `2 switches`.
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}

/// Joins anything that can be displayed, with `separator` between the items.
pub fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Compiles a pattern that is written in our own source, where the tests would find a mistake.
pub fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("a built-in pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_become_visible() {
        assert_eq!(printable("a\x1b[2J\u{9b}b\u{202e}\nc"), "a\u{fffd}[2J\u{fffd}b\u{fffd} c");
    }

    #[test]
    fn shortening_respects_the_limit_and_characters() {
        let text = "é".repeat(100);
        for limit in 10..60 {
            assert!(shortened(&text, limit).len() <= limit, "{limit}");
        }
        assert_eq!(shortened("short", 5), "short");
    }
}
