//! The manual and the READMEs stay in step with the code.

use std::{
    fs,
    path::{Path, PathBuf},
};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The files under `folder` whose names end in `suffix`, with their text.
fn files(folder: &Path, suffix: &str) -> Vec<(PathBuf, String)> {
    let of_entry = |path: PathBuf| match path.file_name().unwrap().to_str().unwrap() {
        "target" | ".git" => Vec::new(),
        _ if path.is_dir() => files(&path, suffix),
        name if name.ends_with(suffix) => vec![(path.clone(), fs::read_to_string(&path).unwrap())],
        _ => Vec::new(),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| of_entry(entry.unwrap().path())).collect()
}

fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut followed = 0;
    for (page, text) in files(Path::new(REPOSITORY), ".md") {
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let bytes = fs::read(target).unwrap_or_else(|_| panic!("{page:?}: {link}"));
            let text = String::from_utf8_lossy(&bytes);
            let mut headings = text.lines().filter(|line| line.starts_with('#')).map(anchor);
            assert!(wanted.is_empty() || headings.any(|it| it == wanted), "{page:?}: {link}");
            followed += 1;
        }
    }
    assert!(followed > 100);
}

#[test]
fn every_page_with_rust_in_it_is_compiled() {
    let compilers = ["examples/src/lib.rs", "crates/cli/tests/cli/scaffold.rs"]
        .map(|file| fs::read_to_string(Path::new(REPOSITORY).join(file)).unwrap())
        .concat();
    let mut pages = files(Path::new(REPOSITORY), ".md");
    pages.retain(|(_, text)| text.contains("```rust"));
    assert!(!pages.is_empty());
    for (page, _) in pages {
        let name = page.strip_prefix(REPOSITORY).unwrap().to_str().unwrap();
        assert!(compilers.contains(name), "{name}");
    }
}

#[test]
fn every_test_that_the_architecture_names_exists() {
    let sources: String = files(Path::new(REPOSITORY), ".rs").into_iter().map(|it| it.1).collect();
    let page = fs::read_to_string(Path::new(REPOSITORY).join("ARCHITECTURE.md")).unwrap();
    let quoted = page.split_once("## Invariants").unwrap().1.split('`').skip(1).step_by(2);
    let tests: Vec<_> = quoted.filter(|name| name.matches('_').count() > 2).collect();
    assert!(tests.len() > 20);
    tests.iter().for_each(|name| assert!(sources.contains(&format!("fn {name}(")), "{name}"));
}

#[test]
fn every_test_that_a_page_leaves_its_command_to_exists() {
    let text_of = |suffix| -> String {
        files(Path::new(REPOSITORY), suffix).into_iter().map(|(_, text)| text).collect()
    };
    let sources = text_of(".rs");
    let pages = text_of(".md");
    let tests: Vec<_> =
        pages.lines().filter_map(|it| it.strip_prefix("<!-- tested by `")).collect();
    assert!(!tests.is_empty());
    for name in tests.iter().map(|rest| rest.trim_end_matches("` -->")) {
        assert!(sources.contains(&format!("fn {name}(")), "{name}");
    }
}

#[test]
fn the_books_contents_list_every_page() {
    let contents = fs::read_to_string(Path::new(REPOSITORY).join("docs/SUMMARY.md")).unwrap();
    for (page, _) in files(&Path::new(REPOSITORY).join("docs"), ".md") {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(name == "SUMMARY.md" || contents.contains(&format!("({name})")), "{name}");
    }
}

#[test]
fn every_published_crate_has_a_description_and_a_readme() {
    let mut manifests = files(Path::new(REPOSITORY), "Cargo.toml");
    manifests.retain(|(_, text)| text.contains("[package]") && !text.contains("publish = false"));
    assert!(manifests.len() > 40);
    for (path, text) in manifests {
        assert!(
            text.contains("\ndescription = ") && path.with_file_name("README.md").exists(),
            "{path:?}"
        );
    }
}
