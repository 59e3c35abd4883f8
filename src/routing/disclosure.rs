//! How much of what was said Jev is shown. That goes by where text came from, and not by what it looks like.

use std::ops::Range;
use std::sync::Arc;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::codex::wire::attachments::{self, AgentsMdLines};
use crate::codex::wire::quotations::{Quotation, quotations_in};
use crate::terms::protocol::Content;

/// A piece of what was said in a thread, and whose words it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Said {
    User(Content),
    /// The assistant's words, which include a plan or a goal that the user only had to accept. Any of them can quote a
    /// file.
    Assistant(Arc<str>),
}

/// How much of a thread's text Jev may be shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disclosure {
    /// Jev sees the user's words, and the assistant's without its code.
    Prose,
    /// Jev sees the same as with `Prose`, but not what the user's editor, such as an IDE, has attached to their words.
    ProseFromEditor,
    /// Jev sees only the user's words, because a privacy rule is in force. No reading of tool output finds every denied
    /// path, so the assistant may have seen one.
    UserOnly,
}

/// Cuts one thread's text down to what its [`Disclosure`] allows.
pub struct DisclosureFilter<'a> {
    disclosure: Disclosure,
    /// The thread's AGENTS.md files, which an editor may repeat inside the user's message.
    instructions: AgentsMdLines<'a>,
}

impl Said {
    /// The parts of a message in the user's role. Where it quotes the agent, the quotation counts as the agent's.
    pub fn in_message(words: &[Content]) -> Vec<Self> {
        let mut said = Vec::new();
        for part in words {
            let Some(quotations) = part.as_text().and_then(quotations_in) else {
                said.push(Self::User(part.clone()));
                continue;
            };
            for Quotation { by_agent, by_user } in quotations {
                if !by_agent.is_empty() {
                    said.push(Self::Assistant(by_agent.into()));
                }
                if !by_user.is_empty() {
                    said.push(Self::User(Content::text(&by_user)));
                }
            }
        }
        said
    }

    /// The piece with nothing cut out, as the judge sees it.
    pub fn whole(&self) -> Content {
        match self {
            Self::User(content) => content.clone(),
            Self::Assistant(text) => Content::Text { text: text.clone() },
        }
    }
}

impl Disclosure {
    /// The disclosure for a thread, or `None` if Jev may see nothing. That is so for an editor's thread to which a rule
    /// of `privacy.deny` applies: what the editor attaches may be a denied file's text, with no path to tell by.
    pub fn of(has_rules: bool, is_from_editor: bool) -> Option<Self> {
        match (has_rules, is_from_editor) {
            (false, false) => Some(Self::Prose),
            (false, true) => Some(Self::ProseFromEditor),
            (true, false) => Some(Self::UserOnly),
            (true, true) => None,
        }
    }
}

impl<'a> DisclosureFilter<'a> {
    pub fn new(disclosure: Disclosure, agents_md: impl Iterator<Item = &'a str>) -> Self {
        let may_be_repeated = if disclosure == Disclosure::ProseFromEditor { agents_md.collect() } else { Vec::new() };
        Self { disclosure, instructions: AgentsMdLines::new(may_be_repeated.into_iter()) }
    }

    /// What Jev may be shown of these pieces. A mark stands in the place of each cut.
    pub fn shown<'s>(&self, said: impl IntoIterator<Item = &'s Said>) -> Vec<Content> {
        said.into_iter().flat_map(|said| self.shown_of(said)).collect()
    }

    fn shown_of(&self, said: &Said) -> Vec<Content> {
        match (said, self.disclosure) {
            (Said::Assistant(_), Disclosure::UserOnly) => Vec::new(),
            (Said::Assistant(text), _) => without(text, "code", code_blocks),
            (Said::User(Content::Text { text }), Disclosure::ProseFromEditor) => self.without_attachments(text),
            (Said::User(content), _) => vec![content.clone()],
        }
    }

    /// A user's message without what an editor attached to it. Fenced blocks are cut last, since an attachment may hold
    /// half of a fence.
    fn without_attachments(&self, text: &Arc<str>) -> Vec<Content> {
        let parts = without(text, "attachment", attachments::marked_context);
        let parts = each_without(parts, |text| self.instructions.repeats_in(text));
        each_without(parts, closed_fences)
    }
}

/// Cuts the spans that `find` gives out of each text part, and marks each cut as an attachment.
fn each_without(parts: Vec<Content>, find: impl Fn(&str) -> Vec<Range<usize>>) -> Vec<Content> {
    let cut = |part: Content| match &part {
        Content::Text { text } => without(text, "attachment", &find),
        _ => vec![part],
    };
    parts.into_iter().flat_map(cut).collect()
}

/// The text around the spans that are found in it, with a mark in the place of each.
fn without(text: &Arc<str>, mark: &str, find: impl Fn(&str) -> Vec<Range<usize>>) -> Vec<Content> {
    let spans = find(text);
    if spans.is_empty() {
        return vec![Content::Text { text: text.clone() }];
    }
    let words = |between: &str| Some(between.trim()).filter(|words| !words.is_empty()).map(Content::text);
    let mut parts = Vec::new();
    let mut end = 0;
    for span in spans {
        if span.start >= end {
            parts.extend(words(&text[end..span.start]));
            parts.push(Content::Unavailable { source_kind: mark.into() });
        }
        end = end.max(span.end);
    }
    parts.extend(words(&text[end..]));
    parts
}

/// The spans of all blocks of code or HTML in some Markdown.
fn code_blocks(markdown: &str) -> Vec<Range<usize>> {
    let events = Parser::new(markdown).into_offset_iter();
    let blocks = events.filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock)));
    blocks.map(|(_, span)| span).collect()
}

/// The spans of the fenced blocks that are closed. Other blocks of code are left, because people indent their prose,
/// and write on after a fence that they never close.
fn closed_fences(markdown: &str) -> Vec<Range<usize>> {
    // An editor may put the request on the line of the closing fence, where Markdown takes it for more of the block.
    let up_to_its_close = |span: Range<usize>| {
        let (opening, inside) = markdown[span.clone()].split_once('\n')?;
        let fence = &opening[..opening.len() - opening.trim_start_matches(['`', '~']).len()];
        Some(span.start..span.end - inside.len() + inside.rfind(fence)? + fence.len())
    };
    let events = Parser::new(markdown).into_offset_iter();
    let fenced = events.filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))));
    fenced.filter_map(|(_, span)| up_to_its_close(span)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const AGENTS_MD: &str = "# Rules\n\nUse tabs.\n```sh\nmake test\n```\nRun the tests.\nNever pu";

    fn shown(said: Said, disclosure: Disclosure) -> String {
        let parts = DisclosureFilter::new(disclosure, [AGENTS_MD].into_iter()).shown([&said]);
        parts.iter().map(|part| part.as_text().unwrap_or("_")).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn the_assistant_loses_its_code_and_under_a_rule_all_else() {
        for (text, prose) in [
            ("It has `a`:\n```diff\n+x\n```\nDone.", "It has `a`:|_|Done."),
            ("1. See\n\n   ~~~~\n   ```\n   x\n   ~~~~\n2. Go", "1. See|_|2. Go"),
            ("See\n\n    x = 1\n", "See|_"),
            ("Cut off\r\n```\r\nx", "Cut off|_"),
        ] {
            assert_eq!(shown(Said::Assistant(text.into()), Disclosure::Prose), prose);
            assert_eq!(shown(Said::Assistant(text.into()), Disclosure::UserOnly), "");
        }
    }

    #[test]
    fn only_an_editors_message_loses_what_was_attached() {
        for (text, own_words) in [
            (
                "# Context from my IDE setup:\n\n## Active file: a\n```\nx\n\n## My request for Codex:\nfix it\n",
                "_|fix it",
            ),
            ("see\n<context ref=\"file:///a\">\nx\n</context>\nand fix it", "see|_|and fix it"),
            ("<attachment filepath=\"a\">Here:\n````\nx\n````\n</attachment>", "_"),
            ("Unstaged changes:\r\n```diff\r\n+x\r\n```\r\n", "Unstaged changes:|_"),
            ("why?\n````md\n```\nx\n````\nand when?", "why?|_|and when?"),
            ("see\n```rs\nx\n``` and fix it", "see|_|and fix it"),
            ("```rs\nx```fix it", "_|fix it"),
            ("Sharing `AGENTS.md`:\n\nUse tabs.", "Sharing `AGENTS.md`:|_"),
            ("Sharing `AGENTS.md`:\n\nUse tabs.\nRun the tests.\nNever push.\nMore.", "Sharing `AGENTS.md`:|_"),
            ("# Rules\r\nUse tabs.\r\n```sh\r\nmake test\r\n```\r\nfix it", "_|fix it"),
        ] {
            let said = || Said::User(Content::text(text));
            assert_eq!(shown(said(), Disclosure::ProseFromEditor), own_words);
            assert_eq!(shown(said(), Disclosure::Prose), text);
        }
    }

    #[test]
    fn the_users_own_words_are_never_cut() {
        for text in [
            "Fix it.\nRun the tests.",
            "what does\n```\nmean, and then fix it",
            "steps:\n\n    first this\n    then that",
            "<context>we ship on Friday</context> so hurry",
            "fix it\n## My request for Codex:\nbe quick",
        ] {
            assert_eq!(shown(Said::User(Content::text(text)), Disclosure::ProseFromEditor), text);
        }
    }
}
