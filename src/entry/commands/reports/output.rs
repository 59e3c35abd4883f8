//! The flags that choose a report's format, and the printing or writing of the report in that format.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::platform::{console, files};
use crate::report::render::document::Document;
use crate::report::render::sheet::Sheet;

/// The flags that ask for a result as JSON, Markdown or an HTML page, in place of text.
#[derive(Debug, Args)]
pub struct OutputFlags {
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

/// The [`OutputFlags`] and `--csv`, for a report that can also be a table.
#[derive(Debug, Args)]
pub struct OutputFlagsWithCsv {
    #[command(flatten)]
    output: OutputFlags,
    /// Print CSV
    #[arg(long, conflicts_with_all = ["json", "markdown"])]
    csv: bool,
}

/// One report in each of its formats, from which the [`OutputFlagsWithCsv`] choose.
pub struct Renderings<'a, T> {
    pub json: &'a T,
    /// The document for HTML and Markdown, which may be shared with others.
    pub page: &'a Document,
    /// The report for the terminal.
    pub text: Sheet,
    pub csv: String,
    /// Warnings about what the figures lack. CSV has no place for them, so with `--csv` they go to stderr.
    pub notices: Vec<String>,
}

impl OutputFlags {
    /// Fails if the HTML page could not be written. A command calls this before it spends money on what would go there.
    pub fn ensure_writable(&self) -> Result<()> {
        self.html.as_deref().map_or(Ok(()), files::ensure_writable)
    }

    /// Shows the result of a paid command. If its page cannot be written, the result is still printed before that error
    /// is returned.
    pub fn show(&self, data: &impl Serialize, document: &Document) -> Result<()> {
        let written = self.write_page(document);
        let needs_text = self.html.is_none() || written.is_err();
        self.print(data, document, needs_text.then(|| document.text()))?;
        written
    }

    fn write_page(&self, page: &Document) -> Result<()> {
        if let Some(file) = &self.html {
            files::write_output(file, page.html()?)?;
            console::say(format!("wrote {}", file.display()));
        }
        Ok(())
    }

    /// Prints JSON or Markdown if one was asked for, and otherwise the `text`, if there is any.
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

impl OutputFlagsWithCsv {
    /// Prints or writes the report as the flags ask. An HTML page takes the place of the text.
    pub fn show(&self, report: Renderings<'_, impl Serialize>) -> Result<()> {
        self.output.write_page(report.page)?;
        if !self.csv {
            return self.output.print(report.json, report.page, self.output.html.is_none().then_some(report.text));
        }
        report.notices.iter().for_each(console::say);
        console::out(report.csv)
    }
}
