//! A user's project outside this workspace, built against it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use crate::{REPOSITORY, stdout};

/// A package whose decoders are in `decoders/`. All such projects share one build cache.
pub(crate) struct Outside(PathBuf);

impl Outside {
    pub(crate) fn new(name: &str) -> Self {
        let project = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
        if project.0.exists() {
            fs::remove_dir_all(&project.0).unwrap();
        }
        project.write("Cargo.lock", fs::read(Path::new(REPOSITORY).join("Cargo.lock")).unwrap());
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn carbon(&self, args: &[&str]) -> Output {
        Command::new(env!("CARGO_BIN_EXE_carbon")).current_dir(&self.0).args(args).output().unwrap()
    }

    /// Writes `Cargo.toml`. In `dependencies`, `$` stands for this repository.
    pub(crate) fn depend_on(&self, dependencies: &str) {
        let name = self.0.file_name().unwrap().to_string_lossy();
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

    fn cargo(&self, args: &[&str]) -> (String, String) {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside-target");
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(&self.0).env("CARGO_TARGET_DIR", target).env("CARGO_INCREMENTAL", "0");
        let output = command.env("RUST_LOG", "info").args(args).arg("--offline").output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        (stdout(output), log)
    }
}
