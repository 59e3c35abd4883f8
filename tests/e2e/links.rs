//! Every link between the pages of the manual, and from them into the code, leads somewhere.

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use walkdir::WalkDir;

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["README.md", "CHANGELOG.md", "docs", "adr"].iter().flat_map(|start| WalkDir::new(root.join(start)));
    let pages: Vec<PathBuf> = files.map(|file| file.unwrap().into_path()).filter(|path| is_a_page(path)).collect();
    assert!(pages.contains(&root.join("docs/architecture.md")));
    for page in pages {
        assert_eq!(dead_links(&page), [""; 0], "in {}", page.display());
    }
}

#[test]
fn a_missing_file_or_heading_is_seen() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("a.md");
    let links = "[](a.md#the-top-line) [](#the-top-line) [](https://example.com) [](b.md) ![](b.png) [](a.md#end)";
    std::fs::write(&page, format!("# The `top`, line\n\n{links}")).unwrap();
    assert_eq!(dead_links(&page), ["b.md", "b.png", "a.md#end"]);
}

fn is_a_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

/// The relative links of a page whose file, or whose heading in that file, is not there.
fn dead_links(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let links = Parser::new(&text).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    });
    let leads_somewhere = |link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
        target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|found| found == anchor))
    };
    links.filter(|link| !link.contains("://") && !leads_somewhere(link)).collect()
}

/// The anchor of each heading in a page, spelt as GitHub spells it.
fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let mut anchors = Vec::new();
    let mut words = String::new();
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = words.to_lowercase().replace(' ', "-");
                anchor.retain(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}
