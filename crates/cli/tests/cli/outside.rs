//! A user's project outside this workspace, built against it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use crate::{REPOSITORY, stdout};

/// A package whose decoders are in `decoders/`. All such projects share one build cache.
pub(crate) struct Outside {
    folder: PathBuf,
    is_linted: bool,
}

impl Outside {
    pub(crate) fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let project = Self { folder, is_linted: false };
        if project.folder.exists() {
            fs::remove_dir_all(&project.folder).unwrap();
        }
        project.write("Cargo.lock", fs::read(Path::new(REPOSITORY).join("Cargo.lock")).unwrap());
        project
    }

    /// Its own packages are built through clippy.
    pub(crate) fn linted(self) -> Self {
        Self { is_linted: true, ..self }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn carbon(&self, args: &[&str]) -> Output {
        Command::new(env!("CARGO_BIN_EXE_carbon"))
            .current_dir(&self.folder)
            .args(args)
            .output()
            .unwrap()
    }

    /// Writes `Cargo.toml`. In `dependencies`, `$` stands for this repository.
    pub(crate) fn depend_on(&self, dependencies: &str) {
        let name = self.folder.file_name().unwrap().to_string_lossy();
        let repository = Path::new(REPOSITORY).canonicalize().unwrap();
        let dependencies = dependencies.replace('$', &repository.to_string_lossy());
        self.write(
            "Cargo.toml",
            format!(
                "[package]\nname = '{name}'\nedition = '2021'\n[workspace]\nexclude = ['decoders']\n\
                 [profile.dev]\ndebug = false\n[dependencies]\n{dependencies}"
            ),
        );
    }

    /// Builds the binary `name`, with no warning.
    pub(crate) fn build(&self, name: &str) {
        let (_, messages) = self.cargo(&["build", "--bin", name]);
        assert!(!messages.contains("warning"), "{messages}");
    }

    /// Builds and runs the binary `name`, and returns its output and its log.
    pub(crate) fn run(&self, name: &str) -> (String, String) {
        self.build(name);
        self.cargo(&["run", "--quiet", "--bin", name])
    }

    /// An executable that has been built.
    pub(crate) fn binary(name: &str) -> PathBuf {
        build_cache().join("debug").join(name)
    }

    /// The output and the log of a run that succeeds.
    pub(crate) fn cargo(&self, args: &[&str]) -> (String, String) {
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(&self.folder).env("CARGO_TARGET_DIR", build_cache());
        command.env("CARGO_INCREMENTAL", "0").env("RUST_LOG", "info");
        if self.is_linted {
            command.env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver");
        }
        let output = command.args(args).arg("--offline").output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        (stdout(output), log)
    }
}

fn build_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside-target")
}
