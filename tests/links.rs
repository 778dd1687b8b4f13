//! The links between the repository's Markdown files.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// The Markdown files under a folder, but for those in hidden folders and in Cargo's output.
fn pages(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if entry.file_type().unwrap().is_dir() && !name.starts_with('.') && name != "target" {
            found.extend(pages(&path));
        } else if name.ends_with(".md") {
            found.push(path);
        }
    }
    found
}

/// A page without its fenced blocks, in which `#` begins no heading and brackets make no link.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchors that GitHub gives to the headings of a page.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
    let file = if file.is_empty() { page.to_owned() } else { page.parent().unwrap().join(file) };
    file.exists() && anchor.is_none_or(|anchor| anchors(&file).iter().any(|found| found == anchor))
}

#[test]
fn every_relative_link_leads_to_a_file_and_its_heading() {
    // An absolute link has a colon.
    let relative_link = Regex::new(r"\]\(([^):\s]+)\)").unwrap();
    let mut links = Vec::new();
    for page in pages(Path::new(env!("CARGO_MANIFEST_DIR"))) {
        links.extend(relative_link.captures_iter(&prose(&page)).map(|link| (page.clone(), link[1].to_owned())));
    }
    assert!(links.iter().any(|(page, link)| page.ends_with("README.md") && link == "docs/tutorial.md"));

    links.retain(|(page, link)| !resolves(page, link));

    assert!(links.is_empty(), "these links lead nowhere: {links:#?}");
}
