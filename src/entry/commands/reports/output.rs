//! The forms in which a report is printed or written.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::platform::{console, files};
use crate::report::render::document::Document;
use crate::report::render::sheet::Sheet;

#[derive(Debug, Args)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Formats {
    #[command(flatten)]
    output: Output,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

/// One report in each of its forms.
pub struct Renderings<'a, T> {
    pub json: &'a T,
    pub page: &'a Document,
    pub text: Sheet,
    pub csv: String,
    /// What the figures lack. A table has no place for these.
    pub notices: Vec<String>,
}

impl Output {
    pub fn show(&self, data: &impl Serialize, document: &Document) -> Result<()> {
        self.write_page(document)?;
        self.print(data, document.text())
    }

    fn write_page(&self, page: &Document) -> Result<()> {
        if let Some(file) = &self.html {
            files::write_output(file, page.html()?)?;
            console::say(format!("wrote {}", file.display()));
        }
        Ok(())
    }

    fn print(&self, data: &impl Serialize, text: Sheet) -> Result<()> {
        match (self.json, &self.html) {
            (true, _) => console::json(data),
            (false, None) => console::out(text),
            (false, Some(_)) => Ok(()),
        }
    }
}

impl Formats {
    pub fn has_page(&self) -> bool {
        self.output.html.is_some()
    }

    pub fn show(&self, report: Renderings<'_, impl Serialize>) -> Result<()> {
        self.output.write_page(report.page)?;
        if !self.csv {
            return self.output.print(report.json, report.text);
        }
        report.notices.iter().for_each(console::say);
        console::out(report.csv)
    }
}
