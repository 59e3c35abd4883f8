//! A document as GitHub's Markdown, for a job summary or a pull request.

use super::document::{Block, Document};
use crate::platform::text::{joined, printable};
use crate::row;

impl Document {
    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("## Router Compass · {}", escaped(&self.title)), escaped(&self.subtitle)];
        for block in &self.blocks {
            parts.push(match block {
                Block::Heading(text) => format!("### {}", escaped(text)),
                Block::Lead(text) => format!("**{}**", escaped(text.trim())),
                Block::Paragraph(text) => escaped(text),
                Block::Command(command) => format!("    {}", printable(command)),
                Block::Figures(figures) => {
                    let lines = figures.iter().map(|figure| {
                        let [label, value, note] =
                            [&figure.label, &figure.value, &figure.note].map(|text| escaped(text));
                        if note == value {
                            format!("- {label}: **{value}**")
                        } else {
                            format!("- {label}: **{value}** ({note})")
                        }
                    });
                    joined(lines, "\n")
                }
                Block::Table { text_columns, rows, .. } => table(*text_columns, rows),
                Block::Bars { header, bars } => {
                    let rows = bars.iter().map(|bar| [bar.cells.clone(), row![bar.drawn().trim_end()]].concat());
                    table(1, &[[header.clone(), row![""]].concat()].into_iter().chain(rows).collect::<Vec<_>>())
                }
                Block::Timeline(_) | Block::Chart(_) => continue,
            });
        }
        joined(parts, "\n\n") + "\n"
    }
}

fn table(text_columns: usize, rows: &[Vec<String>]) -> String {
    let mut lines: Vec<String> = rows.iter().map(|row| joined(row.iter().map(|cell| escaped(cell)), " | ")).collect();
    let alignments = (0..rows[0].len()).map(|column| if column < text_columns { "---" } else { "--:" });
    lines.insert(1, joined(alignments, " | "));
    joined(lines.iter().map(|line| format!("| {line} |")), "\n")
}

/// GitHub finds mentions, issue numbers and links after it has read the escapes, so those get an invisible break.
fn escaped(text: &str) -> String {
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
        assert!(["@h", "#1", "://"].iter().all(|live| !shown.contains(live)), "{shown}");
    }
}
