//! Every relative link in the repository's Markdown leads to a file, and to a heading if it names one.

use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use walkdir::{DirEntry, WalkDir};

fn events(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
}

/// The anchors of a page's headings, as GitHub spells them.
fn anchors(text: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in events(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(part) | Event::Code(part) => heading.push_str(&part),
            Event::End(TagEnd::Heading(_)) => {
                let mut plain = heading.to_lowercase().replace(' ', "-");
                plain.retain(|c| c.is_alphanumeric() || "-_".contains(c));
                let (mut anchor, mut repeats) = (plain.clone(), 0);
                while anchors.contains(&anchor) {
                    repeats += 1;
                    anchor = format!("{plain}-{repeats}");
                }
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        _ => page.with_file_name(file),
    };
    match anchor {
        "" => target.exists(),
        _ => fs::read_to_string(target).is_ok_and(|text| anchors(&text).contains(&anchor.into())),
    }
}

fn is_ours(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let is_built = entry.path().join("CACHEDIR.TAG").exists();
    !is_built && name != "target" && name != "node_modules" && name != ".git"
}

/// Each as `page: link`.
fn broken_links(root: &Path) -> Vec<String> {
    let mut broken = Vec::new();
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(is_ours) {
        let page = entry.unwrap().into_path();
        if page.extension().is_none_or(|extension| extension != "md") {
            continue;
        }
        for event in events(&fs::read_to_string(&page).unwrap()) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains(':')
                && !resolves(&page, &dest_url)
            {
                let name = page.strip_prefix(root).unwrap().display();
                broken.push(format!("{name}: {dest_url}"));
            }
        }
    }
    broken
}

#[test]
fn every_link_resolves() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    assert!(root.join("README.md").exists());
    let broken = broken_links(root);
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

#[test]
fn a_missing_file_or_heading_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
    write("b.md", "# `It`, too\n\n# It too\n\n```sh\n# code\n```\n");
    write(
        "a.md",
        "# Top\n\n[1](#top) [2](b.md#it-too) [3](b.md#it-too-1) [4](https://example.com) `[5](no)`\n\n\
         | a |\n| - |\n| [6](c.md) [7](b.md#code) [8](#it-too) |\n",
    );
    assert_eq!(
        broken_links(folder.path()),
        ["a.md: c.md", "a.md: b.md#code", "a.md: #it-too"]
    );
}
