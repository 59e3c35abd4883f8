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
    /// Print Markdown, for a job summary or a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Formats {
    #[command(flatten)]
    output: Output,
    /// Print CSV
    #[arg(long, conflicts_with_all = ["json", "markdown"])]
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
    /// Fails if the output cannot be written, before money is spent on what would go there.
    pub fn ensure_writable(&self) -> Result<()> {
        self.html.as_deref().map_or(Ok(()), files::ensure_writable)
    }

    /// What was paid for is printed even if its page cannot be written.
    pub fn show(&self, data: &impl Serialize, document: &Document) -> Result<()> {
        let written = self.write_page(document);
        self.print(data, document, (self.html.is_none() || written.is_err()).then(|| document.text()))?;
        written
    }

    fn write_page(&self, page: &Document) -> Result<()> {
        if let Some(file) = &self.html {
            files::write_output(file, page.html()?)?;
            console::say(format!("wrote {}", file.display()));
        }
        Ok(())
    }

    fn print(&self, data: &impl Serialize, document: &Document, text: Option<Sheet>) -> Result<()> {
        if self.json {
            console::json(data)
        } else if self.markdown {
            console::out(document.markdown())
        } else {
            text.map_or(Ok(()), console::out)
        }
    }
}

impl Formats {
    pub fn show(&self, report: Renderings<'_, impl Serialize>) -> Result<()> {
        self.output.write_page(report.page)?;
        if !self.csv {
            return self.output.print(report.json, report.page, self.output.html.is_none().then_some(report.text));
        }
        report.notices.iter().for_each(console::say);
        console::out(report.csv)
    }
}
