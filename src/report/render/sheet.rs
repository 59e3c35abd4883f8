//! Lays text out for a terminal of 80 columns.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use regex::{Captures, Regex};
use textwrap::core::display_width;

use crate::platform::text::{clipped, joined, pattern, printable};

const WIDTH: usize = 80;
const NO_BREAK: &str = "\u{a0}";
/// Matches a command of ours in backticks.
static OUR_COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern("`!?route-codex [^`]*`"));

/// Terminal text, built up a line at a time and then displayed. All that is added is made printable, so that no text
/// from a record can steer the terminal, and verdicts are coloured.
#[derive(Default)]
pub struct Sheet(String);

impl Sheet {
    /// A sheet with one paragraph.
    pub fn of(message: &str) -> Self {
        let mut sheet = Self::default();
        sheet.paragraph(0, message);
        sheet
    }

    pub fn heading(&mut self, title: impl Display) {
        self.blank();
        let bold = Style::new().bold();
        for line in textwrap::wrap(&printable(&title.to_string()), WIDTH) {
            self.0 += &format!("{bold}{line}{bold:#}\n");
        }
    }

    /// Adds an empty line, unless the sheet is empty or already ends in one.
    pub fn blank(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// Adds a label, with its value wrapped in a column beside it.
    pub fn field(&mut self, label: &str, value: impl Display) {
        self.hanging(&format!("  {label:<10} "), value);
    }

    /// Adds a field of several lines, with the label beside the first. With no lines it adds nothing.
    pub fn fields(&mut self, label: &str, lines: &[String]) {
        for (index, line) in lines.iter().enumerate() {
            self.field(if index == 0 { label } else { "" }, line);
        }
    }

    pub fn paragraph(&mut self, indent: usize, text: impl Display) {
        self.hanging(&" ".repeat(indent), text);
    }

    /// Adds a command for the user to copy, which is never wrapped or cut.
    pub fn command(&mut self, label: &str, command: &str) {
        self.push_line(&format!("  {label:<10} {}", printable(command)));
    }

    /// Adds a line of some program's output. It is cut to fit, since wrapping would garble it.
    pub fn quote(&mut self, line: &str) {
        self.push_line(&clipped(&format!("    │ {}", printable(line)), WIDTH));
    }

    /// Adds text that starts after `lead`, and wraps to the same indentation.
    pub(super) fn hanging(&mut self, lead: &str, text: impl Display) {
        let (lead, text) = (printable(lead), printable(&text.to_string()));
        let indent = " ".repeat(display_width(&lead));
        let options = textwrap::Options::new(WIDTH)
            .initial_indent(&lead)
            .subsequent_indent(&indent)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
        // A command of ours is for pasting, so its spaces are hidden from the wrapping.
        let text = OUR_COMMAND.replace_all(&text, |command: &Captures<'_>| command[0].replace(' ', NO_BREAK));
        for line in textwrap::wrap(&text, options.break_words(!text.contains(NO_BREAK))) {
            self.push_line(&line.replace(NO_BREAK, " "));
        }
    }

    /// Adds a table whose first `text_columns` are aligned left, and the figures after them right.
    pub fn table(&mut self, text_columns: usize, rows: &[Vec<String>]) {
        for line in table_lines(text_columns, rows) {
            self.push_line(&line);
        }
    }

    /// Adds a [table](Self::table) whose columns in `beneath`, for which there is no room, go on a line below their
    /// row.
    pub(super) fn table_with_notes(&mut self, text_columns: usize, beneath: Range<usize>, rows: &[Vec<String>]) {
        let (rows, notes): (Vec<_>, Vec<_>) = rows.iter().map(|row| split_off_note(row, &beneath)).unzip();
        for (index, line) in table_lines(text_columns - beneath.len(), &rows).iter().enumerate() {
            self.push_line(line);
            if index > 0 && !notes[index].is_empty() {
                self.paragraph(6, &notes[index]);
            }
        }
    }

    /// Adds a line that is already printable and laid out, and colours the verdicts in it.
    pub(super) fn push_line(&mut self, line: &str) {
        for word in line.trim_end().split_inclusive([' ', ',', ':']) {
            let bare = word.trim_end_matches([' ', ',', ':']);
            let colour = match bare {
                "PASS" => AnsiColor::Green,
                "FAIL" => AnsiColor::Red,
                "UNVERIFIED" | "UNKNOWN" | "ESTIMATED" => AnsiColor::Yellow,
                _ => {
                    self.0.push_str(word);
                    continue;
                }
            };
            let style = colour.on_default();
            self.0 += &format!("{style}{bare}{style:#}{}", &word[bare.len()..]);
        }
        self.0.push('\n');
    }
}

/// Splits a row into the cells that stay in it, and a note made of the cells that go beneath it.
pub(super) fn split_off_note(row: &[String], beneath: &Range<usize>) -> (Vec<String>, String) {
    let mut cells = row.to_vec();
    let note = joined(cells.drain(beneath.clone()).filter(|cell| !cell.is_empty()), " · ");
    (cells, note)
}

/// Lays out one line for each row. While the table is too wide, its widest text column gives way.
fn table_lines(text_columns: usize, rows: &[Vec<String>]) -> Vec<String> {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let column_width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| display_width(cell)).max();
    let mut widths: Vec<usize> = (0..).map_while(column_width).collect();
    let table_width: usize = widths.iter().map(|width| width + 2).sum();
    for _ in 0..table_width.saturating_sub(WIDTH) {
        if let Some(widest) = widths.iter_mut().take(text_columns).max() {
            *widest = widest.saturating_sub(1).max(1);
        }
    }
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| {
        let text = keep_end(text, width);
        let padding = " ".repeat(width.saturating_sub(display_width(&text)));
        if column < text_columns { format!("  {text}{padding}") } else { format!("  {padding}{text}") }
    };
    rows.iter().map(|row| row.iter().zip(&widths).enumerate().map(cell).collect()).collect()
}

/// Cuts text to a width from the front, since the end is what tells paths and pairs apart.
fn keep_end(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.to_owned();
    }
    let ends = text.char_indices().rev().map(|(start, _)| &text[start..]);
    format!("…{}", ends.take_while(|end| display_width(end) < width).last().unwrap_or_default())
}

impl Display for Sheet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A table's row, from cells of any type that can be shown.
#[macro_export]
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_wider_than_the_terminal_or_steers_it() {
        let hostile = format!("\x1b]0;title\x07{}", "長い".repeat(60));
        let mut sheet = Sheet::default();
        sheet.field("Project", &hostile);
        sheet.table(1, &[row![hostile, 1, 2], row!["short", 300, 4]]);
        let text = sheet.to_string();
        assert!(text.lines().all(|line| display_width(line) <= WIDTH), "{text}");
        assert!(!text.contains(['\x1b', '\x07']), "{text:?}");
        assert!(text.ends_with("300  4\n"), "{text}");
    }
}
