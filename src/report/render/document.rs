//! A [`Document`] holds a report as a list of blocks, and writes it as terminal text, as Markdown, or as an HTML page.

use std::fmt::Display;
use std::ops::Range;

use anyhow::Result;
use askama::Template;

use super::chart::CostChart;
use super::sheet::{Sheet, split_off_note};
use super::timeline::Timeline;
use crate::platform::text::{joined, printable};
use crate::row;

/// The length of the longest bar in a terminal, in characters.
const LONGEST_BAR: usize = 16;

/// A report that is ready to be shown in any form. Add its blocks in order, and then call [`text`](Self::text),
/// [`markdown`](Self::markdown) or [`html`](Self::html). Each form escapes the text in its own way, so callers escape
/// nothing.
#[derive(Template)]
#[template(path = "report/render/page.html")]
pub struct Document {
    title: String,
    subtitle: String,
    blocks: Vec<Block>,
}

/// One part of a [`Document`].
enum Block {
    Heading(String),
    /// A paragraph that stands out, because it is what the reader came for.
    Lead(String),
    Paragraph(String),
    /// A command for the reader to copy.
    Command(String),
    Figures(Vec<Figure>),
    /// A table, which always has a header and at least one other row.
    Table {
        /// How many of the first columns are text, and aligned left. The rest are figures, and aligned right.
        text_columns: usize,
        /// The rows, with the header first.
        rows: Vec<Vec<String>>,
        /// The text columns for which a terminal or a phone has no room. They go on a line beneath their row.
        beneath: Range<usize>,
    },
    /// A table in which each row has a name, its figures and a bar.
    Bars {
        header: Vec<String>,
        bars: Vec<Bar>,
    },
    /// The chart of a run's calls, which only the HTML page shows.
    Timeline(Timeline),
    /// The chart of cost over time, which only the HTML page shows.
    Chart(CostChart),
}

/// One row of a table with bars.
pub struct Bar {
    /// The row's name, and then its figures.
    pub cells: Vec<String>,
    /// The bar's length as a share of the longest, from 0 to 1.
    pub share: f64,
    /// The bar's class in the page's style sheet, such as [`colour`](super::chart::colour) gives.
    pub colour: String,
}

/// A headline figure with its label and a note, such as a total cost. The page shows it as a card.
pub struct Figure {
    label: String,
    value: String,
    note: String,
}

impl Document {
    pub fn new(title: impl Display, subtitle: impl Display) -> Self {
        Self { title: title.to_string(), subtitle: subtitle.to_string(), blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Display) {
        self.blocks.push(Block::Heading(text.to_string()));
    }

    /// Adds a paragraph that stands out, because it is what the reader came for.
    pub fn lead(&mut self, text: impl Display) {
        self.blocks.push(Block::Lead(text.to_string()));
    }

    pub fn paragraph(&mut self, text: impl Display) {
        self.blocks.push(Block::Paragraph(text.to_string()));
    }

    /// Adds a command for the reader to copy, which is never wrapped.
    pub fn command(&mut self, command: impl Display) {
        self.blocks.push(Block::Command(command.to_string()));
    }

    pub fn figures(&mut self, figures: impl IntoIterator<Item = Figure>) {
        self.blocks.push(Block::Figures(figures.into_iter().collect()));
    }

    /// Adds a table whose first `text_columns` are text, and the rest figures. A table with no rows is left out.
    pub fn table(&mut self, text_columns: usize, header: Vec<String>, body: impl IntoIterator<Item = Vec<String>>) {
        self.wide_table(text_columns, 0..0, header, body);
    }

    /// Adds a [table](Self::table) whose columns in `beneath` go on a line below their row, except in Markdown.
    pub(super) fn wide_table(
        &mut self,
        text_columns: usize,
        beneath: Range<usize>,
        header: Vec<String>,
        body: impl IntoIterator<Item = Vec<String>>,
    ) {
        let rows: Vec<_> = [header].into_iter().chain(body).collect();
        if rows.len() > 1 {
            self.blocks.push(Block::Table { text_columns, rows, beneath });
        }
    }

    /// Adds a table in which each row ends in a bar, unless it has no rows.
    pub fn bars(&mut self, header: Vec<String>, bars: Vec<Bar>) {
        if !bars.is_empty() {
            self.blocks.push(Block::Bars { header, bars });
        }
    }

    pub(super) fn chart(&mut self, chart: CostChart) {
        self.blocks.push(Block::Chart(chart));
    }

    pub(super) fn timeline(&mut self, timeline: Timeline) {
        self.blocks.push(Block::Timeline(timeline));
    }

    /// The document as one HTML page that works offline. The template escapes markup but not control or bidirectional
    /// characters, so its output is made printable afterwards.
    pub fn html(&self) -> Result<String> {
        Ok(self.render()?.lines().map(|line| printable(line) + "\n").collect())
    }

    /// The document as text for a terminal.
    pub fn text(&self) -> Sheet {
        let mut sheet = Sheet::default();
        sheet.heading(format!("Router Compass · {}", self.title));
        sheet.paragraph(0, &self.subtitle);
        for block in &self.blocks {
            sheet.blank();
            match block {
                Block::Heading(text) => sheet.heading(text),
                Block::Lead(text) | Block::Paragraph(text) => sheet.paragraph(2, text),
                Block::Command(command) => sheet.push_line(&format!("    {}", printable(command))),
                Block::Table { text_columns, rows, beneath } => {
                    sheet.table_with_notes(*text_columns, beneath.clone(), rows)
                }
                Block::Bars { header, bars } => {
                    let mut rows = vec![header.clone()];
                    rows.extend(bars.iter().map(|bar| [bar.cells.clone(), vec![bar.drawn()]].concat()));
                    sheet.table(1, &rows);
                }
                Block::Timeline(_) | Block::Chart(_) => {}
                Block::Figures(figures) => {
                    let widest =
                        |part: fn(&Figure) -> &str| figures.iter().map(|figure| part(figure).len()).max().unwrap_or(0);
                    let (labels, values) = (widest(|figure| &figure.label), widest(|figure| &figure.value));
                    for Figure { label, value, note } in figures {
                        sheet.hanging(&format!("  {label:<labels$}  {value:>values$}  "), note);
                    }
                }
            }
        }
        sheet
    }

    /// The document as GitHub's Markdown, for a job summary or a pull request.
    pub fn markdown(&self) -> String {
        let mut parts =
            vec![format!("## Router Compass · {}", escape_markdown(&self.title)), escape_markdown(&self.subtitle)];
        for block in &self.blocks {
            parts.push(match block {
                Block::Heading(text) => format!("### {}", escape_markdown(text)),
                Block::Lead(text) => format!("**{}**", escape_markdown(text.trim())),
                Block::Paragraph(text) => escape_markdown(text),
                Block::Command(command) => format!("    {}", printable(command)),
                Block::Figures(figures) => joined(figures.iter().map(Figure::markdown), "\n"),
                Block::Table { text_columns, rows, .. } => markdown_table(*text_columns, rows),
                Block::Bars { header, bars } => {
                    let mut rows = vec![[header.clone(), row![""]].concat()];
                    rows.extend(bars.iter().map(|bar| [bar.cells.clone(), row![bar.drawn().trim_end()]].concat()));
                    markdown_table(1, &rows)
                }
                Block::Timeline(_) | Block::Chart(_) => continue,
            });
        }
        joined(parts, "\n\n") + "\n"
    }
}

impl Bar {
    /// The bar for a terminal, padded to the longest. It is rounded up to eighths of a character, so that a small share
    /// still shows.
    fn drawn(&self) -> String {
        let eighths = (self.share * (LONGEST_BAR * 8) as f64).ceil() as usize;
        let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        format!("{bar:LONGEST_BAR$}")
    }
}

impl Figure {
    pub fn new(label: &str, value: impl Display, note: impl Display) -> Self {
        Self { label: label.into(), value: value.to_string(), note: note.to_string() }
    }

    fn markdown(&self) -> String {
        let [label, value, note] = [&self.label, &self.value, &self.note].map(|text| escape_markdown(text));
        if note == value { format!("- {label}: **{value}**") } else { format!("- {label}: **{value}** ({note})") }
    }
}

/// The class that colours a cell or a figure on the page, by the verdict or status that it starts with. A list of
/// verdicts with their counts, such as `PASS ×2, FAIL ×1`, takes the class of the worst.
fn tone(text: &str) -> &'static str {
    let worst = ["FAIL", "UNVERIFIED", "PASS"].into_iter().find(|verdict| text.contains(&format!("{verdict} ×")));
    match worst.or(text.split([' ', ':', ',']).next()) {
        Some("PASS" | "met" | "passed") => "pass",
        Some("FAIL" | "unmet" | "failed") => "fail",
        Some("UNVERIFIED" | "UNKNOWN" | "unknown") => "unsure",
        _ => "",
    }
}

fn markdown_table(text_columns: usize, rows: &[Vec<String>]) -> String {
    let mut lines: Vec<String> =
        rows.iter().map(|row| joined(row.iter().map(|cell| escape_markdown(cell)), " | ")).collect();
    let alignments = (0..rows[0].len()).map(|column| if column < text_columns { "---" } else { "--:" });
    lines.insert(1, joined(alignments, " | "));
    joined(lines.iter().map(|line| format!("| {line} |")), "\n")
}

/// Makes text show as itself in Markdown. GitHub finds mentions, issue numbers and links after it has read the escapes,
/// so those also get an invisible break.
fn escape_markdown(text: &str) -> String {
    let mut safe = String::new();
    for character in printable(text).chars() {
        match character {
            '@' | '#' => safe.extend(['\\', character, '\u{2060}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' => safe.extend(['\\', character]),
            _ => safe.push(character),
        }
    }
    safe.replace("://", ":\u{2060}//").replace("www.", "www\u{2060}.")
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    #[test]
    fn users_text_stays_text() {
        let text = "a|b `c` <img src=x> [d](https://e.test) **f** ~~g~~ &amp; @h #1 \\";
        let mut document = Document::new("run", text);
        document.table(1, row!["Name", "Cost"], [row![text, "$1"]]);
        let markdown = document.markdown();
        let mut shown = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            match event {
                Event::Text(part) => shown += &part,
                Event::End(_)
                | Event::Start(
                    Tag::Heading { .. }
                    | Tag::Paragraph
                    | Tag::Table(_)
                    | Tag::TableHead
                    | Tag::TableRow
                    | Tag::TableCell,
                ) => {}
                other => panic!("{other:?} in {markdown}"),
            }
        }
        assert_eq!(shown.replace('\u{2060}', "").matches(text).count(), 2);
        for live in ["@h", "#1", "://"] {
            assert!(!shown.contains(live), "{live} in {shown}");
        }
    }
}
