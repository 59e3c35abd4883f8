//! A report as a list of blocks, which can become terminal text, Markdown or one offline HTML page.

use std::fmt::Display;
use std::ops::Range;

use anyhow::Result;
use askama::Template;

use super::chart::Chart;
use super::sheet::{Sheet, with_note};
use super::timeline::Timeline;
use crate::platform::text::printable;

/// The length of the longest bar in a terminal, in characters.
const LONGEST_BAR: usize = 16;

#[derive(Template)]
#[template(path = "report/render/page.html")]
pub struct Document {
    pub(super) title: String,
    pub(super) subtitle: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) enum Block {
    Heading(String),
    /// What the reader came for.
    Lead(String),
    Paragraph(String),
    /// A command for the reader to copy.
    Command(String),
    Figures(Vec<Figure>),
    /// With its header first. The first columns are text, and the rest figures.
    Table {
        text_columns: usize,
        rows: Vec<Vec<String>>,
        /// Text columns for which a terminal or a phone has no room. They go on a line beneath their row.
        beneath: Range<usize>,
    },
    /// A table of a name, its figures and a bar.
    Bars {
        header: Vec<String>,
        bars: Vec<Bar>,
    },
    /// These two are only on the page.
    Timeline(Timeline),
    Chart(Chart),
}

pub struct Bar {
    pub cells: Vec<String>,
    /// The bar's length as a share of the longest, from 0 to 1.
    pub share: f64,
    pub colour: String,
}

impl Bar {
    /// In eighths of a character, and never nothing for more than nothing.
    pub(super) fn drawn(&self) -> String {
        let eighths = (self.share * (LONGEST_BAR * 8) as f64).ceil() as usize;
        let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        format!("{bar:LONGEST_BAR$}")
    }
}

pub struct Figure {
    pub(super) label: String,
    pub(super) value: String,
    pub(super) note: String,
}

impl Figure {
    pub fn new(label: &str, value: impl Display, note: impl Display) -> Self {
        Self { label: label.into(), value: value.to_string(), note: note.to_string() }
    }
}

impl Document {
    pub fn new(title: impl Display, subtitle: impl Display) -> Self {
        Self { title: title.to_string(), subtitle: subtitle.to_string(), blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Display) {
        self.blocks.push(Block::Heading(text.to_string()));
    }

    pub fn lead(&mut self, text: impl Display) {
        self.blocks.push(Block::Lead(text.to_string()));
    }

    pub fn paragraph(&mut self, text: impl Display) {
        self.blocks.push(Block::Paragraph(text.to_string()));
    }

    pub fn command(&mut self, command: impl Display) {
        self.blocks.push(Block::Command(command.to_string()));
    }

    pub fn figures(&mut self, figures: impl IntoIterator<Item = Figure>) {
        self.blocks.push(Block::Figures(figures.into_iter().collect()));
    }

    /// A table with no rows is left out.
    pub fn table(&mut self, text_columns: usize, header: Vec<String>, body: impl IntoIterator<Item = Vec<String>>) {
        self.wide_table(text_columns, 0..0, header, body);
    }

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

    pub fn bars(&mut self, header: Vec<String>, bars: Vec<Bar>) {
        if !bars.is_empty() {
            self.blocks.push(Block::Bars { header, bars });
        }
    }

    pub(super) fn chart(&mut self, chart: Chart) {
        self.blocks.push(Block::Chart(chart));
    }

    pub(super) fn timeline(&mut self, timeline: Timeline) {
        self.blocks.push(Block::Timeline(timeline));
    }

    /// The template escapes markup, but leaves control and bidirectional characters as they are.
    pub fn html(&self) -> Result<String> {
        Ok(self.render()?.lines().map(|line| printable(line) + "\n").collect())
    }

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
                    let rows = bars.iter().map(|bar| [bar.cells.clone(), vec![bar.drawn()]].concat());
                    sheet.table(1, &[header.clone()].into_iter().chain(rows).collect::<Vec<_>>());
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
}

/// The style that a cell or a figure takes from a verdict that it starts with.
fn tone(text: &str) -> &'static str {
    // Of several verdicts with their counts, the worst.
    let counted = ["FAIL", "UNVERIFIED", "PASS"].into_iter().find(|verdict| text.contains(&format!("{verdict} ×")));
    match counted.or(text.split([' ', ':', ',']).next()) {
        Some("PASS" | "met" | "passed") => "pass",
        Some("FAIL" | "unmet" | "failed") => "fail",
        Some("UNVERIFIED" | "UNKNOWN" | "unknown") => "unsure",
        _ => "",
    }
}
