//! What a release promised: its databases and messages open whole, and its interface still works.
//!
//! Each folder of `tests/releases` holds what one release wrote. `scripts/record-release` makes it.

mod databases;
mod interface;
mod messages;
mod moved_items;

use std::{env, fs, path::PathBuf};

use crate::Project;

/// The folder of each release.
fn releases() -> Vec<PathBuf> {
    let all = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases")).unwrap();
    let all: Vec<_> = all.map(|entry| entry.unwrap().path()).collect();
    assert!(!all.is_empty());
    all
}

/// The build that writes a new recording, and where that goes.
///
/// It is this build and a temporary folder, unless `scripts/record-release` names others.
struct Recording {
    project: Project,
    folder: PathBuf,
}

impl Recording {
    fn start() -> Self {
        let project =
            env::var_os("CARBON_RELEASE_BINARY").map_or_else(Project::new, Project::running);
        let folder = env::var_os("CARBON_RELEASE_FOLDER").map_or(project.path(""), PathBuf::from);
        Self { project, folder }
    }
}
