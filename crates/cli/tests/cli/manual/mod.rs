//! The README's and the manual's commands and queries run, and print what their pages show.
//!
//! Set `UPDATE_MANUAL` to write what they print into the pages.

pub(crate) mod page;
mod reader;
pub(crate) mod stand_ins;

use std::{env, fs, path::Path};

use self::{
    page::{Manner, Page, Step},
    reader::Reader,
};
use crate::REPOSITORY;

fn check(name: &str) {
    let page = Page::read(name);
    let mut reader = Reader::new(&page.text);
    let mut differences = Vec::new();
    for step in &page.steps {
        match step {
            Step::Save { file, contents } => reader.save(file, contents),
            Step::Run(example) if example.manner == Manner::LeftOut => {}
            Step::Run(example) => {
                println!("{}", example.code);
                let printed = reader.run(example);
                let differing = example.output.as_ref().filter(|it| !it.matches(&printed));
                differences.extend(differing.map(|output| (output, printed)));
            }
        }
    }
    reader.finish();

    let mut text = page.text.clone();
    for (output, printed) in differences.iter().rev() {
        println!("{name} shows:\n{}\nbut this is printed:\n{printed}", output.text);
        let lines: String = printed.lines().map(|line| format!("{}\n", line.trim_end())).collect();
        text.replace_range(output.place.clone(), &lines);
    }
    if env::var_os("UPDATE_MANUAL").is_some() {
        fs::write(Path::new(REPOSITORY).join(name), text).unwrap();
    }
    assert!(differences.is_empty());
}

macro_rules! pages {
    ($($test:ident: $page:literal,)*) => {
        const PAGES: &[&str] = &[$($page),*];
        $(
            #[test]
            #[ignore = "needs the real data and the servers"]
            fn $test() {
                check($page);
            }
        )*
    };
}

pages! {
    readme: "README.md",
    api: "docs/api.md",
    app: "docs/app.md",
    archives: "docs/archives.md",
    backfill: "docs/backfill.md",
    catalogue: "docs/catalogue.md",
    chain_tables: "docs/chain-tables.md",
    cli: "docs/cli.md",
    clickhouse: "docs/clickhouse.md",
    concepts: "docs/concepts.md",
    config: "docs/config.md",
    decoders: "docs/decoders.md",
    decoding: "docs/decoding.md",
    explorer: "docs/explorer.md",
    indexing: "docs/indexing.md",
    limits: "docs/limits.md",
    metrics: "docs/metrics.md",
    parquet: "docs/parquet.md",
    production: "docs/production.md",
    quick_start: "docs/quick-start.md",
    rollups: "docs/rollups.md",
    rust: "docs/rust.md",
    scaling: "docs/scaling.md",
    stores: "docs/stores.md",
    swaps: "docs/swaps.md",
    tables: "docs/tables.md",
    upgrades: "docs/upgrades.md",
    wallets: "docs/wallets.md",
    webhooks: "docs/webhooks.md",
}

#[test]
fn exactly_the_pages_with_something_to_run_have_a_test() {
    for file in fs::read_dir(Path::new(REPOSITORY).join("docs")).unwrap() {
        let name = format!("docs/{}", file.unwrap().file_name().display());
        if name.ends_with(".md") {
            let runs = Page::read(&name).examples().any(|it| it.manner != Manner::LeftOut);
            assert_eq!(PAGES.contains(&name.as_str()), runs, "{name}");
        }
    }
}
