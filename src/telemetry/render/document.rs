//! A report as a list of blocks, which can become terminal text or one offline HTML page.

use std::fmt::Display;

use anyhow::Result;
use askama::Template;

use super::sheet::Sheet;
use super::timeline::Timeline;
use crate::platform::text::printable;

#[derive(Template)]
#[template(path = "telemetry/render/page.html")]
pub struct Document {
    title: String,
    subtitle: String,
    blocks: Vec<Block>,
}

enum Block {
    Heading(String),
    /// What the reader came for.
    Lead(String),
    Paragraph(String),
    Figures(Vec<Figure>),
    /// With its header first. The first columns are text, and the rest figures.
    Table {
        text_columns: usize,
        rows: Vec<Vec<String>>,
    },
    Timeline(Timeline),
}

pub struct Figure {
    label: String,
    value: String,
    note: String,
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

    pub fn figures(&mut self, figures: impl IntoIterator<Item = Figure>) {
        self.blocks.push(Block::Figures(figures.into_iter().collect()));
    }

    /// A table with no rows is left out.
    pub fn table(&mut self, text_columns: usize, header: Vec<String>, body: impl IntoIterator<Item = Vec<String>>) {
        let rows: Vec<_> = [header].into_iter().chain(body).collect();
        if rows.len() > 1 {
            self.blocks.push(Block::Table { text_columns, rows });
        }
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
                Block::Table { text_columns, rows } => sheet.table(*text_columns, rows),
                Block::Timeline(_) => {}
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
    match text.split([' ', ':', ',']).next() {
        Some("PASS" | "met" | "passed") => "pass",
        Some("FAIL" | "unmet" | "failed") => "fail",
        Some("UNVERIFIED" | "UNKNOWN" | "unknown") => "unsure",
        _ => "",
    }
}
