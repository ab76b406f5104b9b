//! Reads a page into the steps that it tells its reader to take.
//!
//! `CONTRIBUTING.md` has the conventions.

use std::{fs, ops::Range, path::Path};

use crate::REPOSITORY;

const FENCE: &str = "```";

pub(crate) struct Page {
    pub(crate) text: String,
    pub(crate) steps: Vec<Step>,
}

pub(crate) enum Step {
    Save { file: String, contents: String },
    Run(Example),
}

/// A command or a query.
pub(crate) struct Example {
    pub(crate) language: Language,
    pub(crate) code: String,
    pub(crate) manner: Manner,
    pub(crate) output: Option<Output>,
}

#[derive(Clone, Copy)]
pub(crate) enum Language {
    Shell,
    Sql,
    GraphQl,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manner {
    Ends,
    KeepsRunning,
    /// Its comment names the test that runs it, or says why none can.
    LeftOut,
}

/// What a page says that an example prints.
pub(crate) struct Output {
    pub(crate) text: String,
    pub(crate) place: Range<usize>,
}

struct Block<'a> {
    /// The prose since the last block.
    lead: &'a str,
    language: &'a str,
    text: &'a str,
    place: Range<usize>,
}

impl Page {
    pub(crate) fn read(name: &str) -> Self {
        let text = fs::read_to_string(Path::new(REPOSITORY).join(name)).unwrap();
        let mut blocks = blocks_of(&text).into_iter().peekable();
        let mut steps = Vec::new();
        while let Some(block) = blocks.next() {
            if let Some(file) = block.file() {
                steps.push(Step::Save { file: file.into(), contents: block.text.into() });
            } else if let Some(language) = block.language() {
                let output = blocks.next_if(Block::is_output);
                let output = output.map(|it| Output { text: it.text.into(), place: it.place });
                let code = block.text.into();
                steps.push(Step::Run(Example { language, code, manner: block.manner(), output }));
            }
        }
        Self { text, steps }
    }

    pub(crate) fn examples(&self) -> impl Iterator<Item = &Example> {
        self.steps.iter().filter_map(|step| match step {
            Step::Run(example) => Some(example),
            Step::Save { .. } => None,
        })
    }
}

impl Output {
    /// Spaces and line ends do not count, and `…` stands for any text.
    pub(crate) fn matches(&self, printed: &str) -> bool {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        let pattern = regex::escape(&squeeze(&self.text)).replace('…', ".*");
        regex::Regex::new(&format!("^{pattern}$")).unwrap().is_match(&squeeze(printed))
    }
}

impl Block<'_> {
    /// The name in a lead that ends like "Save this as `carbon.toml`:".
    fn file(&self) -> Option<&str> {
        let (before, name) = self.lead.trim_end().strip_suffix("`:")?.rsplit_once('`')?;
        before.trim_end().ends_with(" as").then_some(name)
    }

    fn language(&self) -> Option<Language> {
        match self.language {
            "sh" => Some(Language::Shell),
            "sql" => Some(Language::Sql),
            "graphql" => Some(Language::GraphQl),
            _ => None,
        }
    }

    fn manner(&self) -> Manner {
        let last_line = self.lead.trim_end().lines().last().unwrap_or_default();
        match last_line.strip_prefix("<!-- ") {
            None => Manner::Ends,
            Some("keeps running -->") => Manner::KeepsRunning,
            Some(it) if it.starts_with("tested by ") || it.starts_with("not run: ") => {
                Manner::LeftOut
            }
            Some(_) => panic!("{last_line} is no known comment"),
        }
    }

    fn is_output(&self) -> bool {
        self.lead.trim().is_empty() && ["text", "json"].contains(&self.language)
    }
}

fn blocks_of(page: &str) -> Vec<Block<'_>> {
    let fences: Vec<_> = page.match_indices(FENCE).map(|(at, _)| at).collect();
    let mut blocks = Vec::new();
    let mut lead_start = 0;
    for &[open, close] in fences.as_chunks().0 {
        let (language, text) = page[open + FENCE.len()..close].split_once('\n').unwrap();
        let place = close - text.len()..close;
        blocks.push(Block { lead: &page[lead_start..open], language, text, place });
        lead_start = close + FENCE.len();
    }
    blocks
}

#[test]
fn an_output_matches_whole_unless_it_has_an_ellipsis() {
    let matches =
        |shown: &str, printed| Output { text: shown.into(), place: 0..0 }.matches(printed);
    assert!(matches("a  1.5\n", "a 1.5"));
    assert!(matches("a\n…\nd", "a\nb\nc\nd"));
    assert!(!matches("a 1.5", "a 125"));
    assert!(!matches("a", "a\nb"));
    assert!(!matches("a\n…\nd", "d\na"));
}
