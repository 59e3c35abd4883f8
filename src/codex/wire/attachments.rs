//! Finds what an editor has mixed into the user's message, such as an open file or a copy of AGENTS.md.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::platform::text::pattern;

/// How many lines in a row have to match AGENTS.md to count as a copy of it. Fewer may be the user's own, which only
/// happen to stand in that file too.
const LEAST_LINES_OF_A_REPEAT: usize = 3;

/// The byte ranges of a message that an editor has marked as its own context. VS Code's extension puts its context
/// first, under headings. Other editors wrap each thing in a tag.
pub fn marked_context(text: &str) -> Vec<Range<usize>> {
    static MARKED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?sx) \A \s* \#\ .*? \n\#\#\ My\ request\ for\ Codex:
                   | <context\ ref=" .*? </context>
                   | <attachment\ filepath=" .*? </attachment>"#,
        )
    });

    MARKED.find_iter(text).map(|found| found.range()).collect()
}

/// The lines of the AGENTS.md files that Codex gave the model. An editor may paste those files into the user's message
/// too, and [`Self::repeats_in`] finds the copy so that it can be kept from Jev.
pub struct AgentsMdLines<'a> {
    lines: HashSet<&'a str>,
    /// The last line that was supplied. Codex cuts a long file short, so this may be only the start of a line.
    last_line: Option<&'a str>,
}

impl<'a> AgentsMdLines<'a> {
    pub fn new(supplied: impl Iterator<Item = &'a str>) -> Self {
        let lines: Vec<&str> = supplied.flat_map(written_lines).map(|(line, _)| line).collect();
        Self { last_line: lines.last().copied(), lines: lines.into_iter().collect() }
    }

    /// The byte ranges of a message that repeat these instructions.
    ///
    /// If the message's first line announces AGENTS.md, a single matching line counts. If such a copy also goes on past
    /// the place where Codex cut the file, its end cannot be known, and all the rest of the message counts.
    pub fn repeats_in(&self, text: &str) -> Vec<Range<usize>> {
        let lines: Vec<_> = written_lines(text).collect();
        let is_announced = lines.first().is_some_and(|(line, _)| line.contains("AGENTS.md") && line.ends_with(':'));
        let least = if is_announced { 1 } else { LEAST_LINES_OF_A_REPEAT };
        let is_supplied = |(line, _): &(&str, Range<usize>)| self.lines.contains(line);

        let mut repeats = Vec::new();
        for run in lines.chunk_by(|one, next| is_supplied(one) == is_supplied(next)) {
            if !is_supplied(&run[0]) || run.len() < least {
                continue;
            }
            let (start, end) = (run[0].1.start, run[run.len() - 1].1.end);
            let goes_past_the_cut = self.last_line.is_some_and(|cut| text[end..].trim_start().starts_with(cut));
            let end = if is_announced && goes_past_the_cut { text.len() } else { end };
            repeats.push(start..end);
        }
        repeats
    }
}

/// Each line that is not blank, trimmed, with its byte range in the text.
fn written_lines(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut end = 0;
    let placed = text.split_inclusive('\n').map(move |line| {
        let start = end;
        end += line.len();
        (line.trim(), start..end)
    });
    placed.filter(|(line, _)| !line.is_empty())
}
