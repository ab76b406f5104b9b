//! A project on Carbon 2.0.0's published crates, on their core and on ours.

mod sources;
mod tables;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use crate::{REPOSITORY, outside::Outside};

const PUBLISHED_CRATES: usize = 13;

/// The project's two programs, as built on one core.
struct Programs {
    sources: PathBuf,
    tables: PathBuf,
}

struct Builds {
    /// It is left on our core.
    project: Outside,
    theirs: Programs,
    ours: Programs,
}

static BUILDS: LazyLock<Builds> = LazyLock::new(|| {
    let project = Outside::new("drop-in").linted();
    for name in ["Cargo.toml", "Cargo.lock", "src/lib.rs", "src/main.rs", "src/bin/tables.rs"] {
        project.write(name, original(name));
    }
    let crates = carbon_crates_in(&project);
    assert!(crates.contains("carbon-core v2.0.0"), "{crates:#?}");
    assert!(crates.iter().all(|it| it.contains(" v2.0.0")), "{crates:#?}");
    let theirs = build(&project, "theirs");

    move_to_our_core(&project);
    let ours = build(&project, "ours");
    Builds { project, theirs, ours }
});

fn original(name: &str) -> String {
    fs::read_to_string(Path::new(REPOSITORY).join("drop-in").join(name)).unwrap()
}

/// Takes the steps of `docs/migration.md`.
fn move_to_our_core(project: &Outside) {
    let core = Path::new(REPOSITORY).join("crates/core").canonicalize().unwrap();
    let patch = format!("[patch.crates-io]\ncarbon-core.path = {core:?}\n");
    project.write("Cargo.toml", [original("Cargo.toml"), patch].concat());
    project.cargo(&["update", "-p", "carbon-core"]);

    let (published, ours): (Vec<_>, Vec<_>) =
        carbon_crates_in(project).into_iter().partition(|it| it.contains(" v2.0.0"));
    let names: Vec<_> = ours.iter().filter_map(|it| it.split(' ').next()).collect();
    assert_eq!(names, ["carbon-core", "carbon-proc-macros"]);
    assert!(ours[0].contains(core.to_str().unwrap()), "{ours:?}");
    assert_eq!(published.len(), PUBLISHED_CRATES, "{published:#?}");
    assert!(!published.iter().any(|it| it.starts_with("carbon-core")), "{published:#?}");
}

fn carbon_crates_in(project: &Outside) -> BTreeSet<String> {
    let tree = project.cargo(&["tree", "--prefix", "none", "--no-dedupe", "--depth", "2"]).0;
    tree.lines().filter(|line| line.starts_with("carbon-")).map(str::to_owned).collect()
}

/// Builds the programs, and keeps copies that the next build does not replace.
fn build(project: &Outside, core: &str) -> Programs {
    project.cargo(&["build", "--ignore-rust-version"]);
    let keep = |name: &str| {
        let copy = project.path(&format!("{name}-on-{core}"));
        fs::rename(Outside::binary(name), &copy).unwrap();
        copy
    };
    Programs { sources: keep("drop-in"), tables: keep("tables") }
}
