//! Takes a page's steps in an empty folder, as its reader would.

use std::{
    env,
    fs::{self, File},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use super::{
    page::{Example, Language, Manner},
    stand_ins::StandIns,
};
use crate::{REPOSITORY, Running, runs::signal, server::PATIENCE, stdout};

const ASK_SQLITE: &str = r#"sqlite3 -bail -header -column carbon.db "$QUERY""#;
const ASK_THE_API: &str =
    r#"curl -s 127.0.0.1:4000/graphql -H content-type:application/json -d "$REQUEST""#;

pub(super) struct Reader {
    /// What keeps running. It comes first, so that it is dropped before its servers.
    background: Vec<Background>,
    stand_ins: StandIns,
    folder: tempfile::TempDir,
}

struct Background {
    running: Running,
    log: PathBuf,
}

impl Reader {
    /// The folder has the repository's `examples`, as a checkout would.
    pub(super) fn new(page: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        symlink(Path::new(REPOSITORY).join("examples"), folder.path().join("examples")).unwrap();
        Self { background: Vec::new(), stand_ins: StandIns::start(page, folder.path()), folder }
    }

    pub(super) fn save(&self, file: &str, contents: &str) {
        let path = self.folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, self.stand_ins.localize(contents)).unwrap();
    }

    /// What `example` prints. While something runs in the background, it waits for the page's output.
    pub(super) fn run(&mut self, example: &Example) -> String {
        if example.manner == Manner::KeepsRunning {
            self.start(example);
        }
        let started = Instant::now();
        loop {
            let printed = self.stand_ins.as_on_the_page(&self.printed_by(example));
            let is_as_shown = example.output.as_ref().is_none_or(|it| it.matches(&printed));
            if is_as_shown || self.background.is_empty() || started.elapsed() > PATIENCE {
                return printed;
            }
            self.check_the_background();
            thread::sleep(Duration::from_millis(200));
        }
    }

    fn start(&mut self, example: &Example) {
        assert!(example.output.is_some(), "show what this prints: {}", example.code);
        let log = self.folder.path().join(format!("{}.log", self.background.len()));
        let file = File::create(&log).unwrap();
        let mut command = self.shell(&format!("exec {}", example.code));
        command.stdout(file.try_clone().unwrap()).stderr(file);
        self.background.push(Background { running: Running(command.spawn().unwrap()), log });
    }

    fn printed_by(&self, example: &Example) -> String {
        if example.manner == Manner::KeepsRunning {
            return fs::read_to_string(&self.background.last().unwrap().log).unwrap();
        }
        let mut command = match example.language {
            Language::Shell => self.shell(&example.code),
            Language::Sql => self.shell(ASK_SQLITE),
            Language::GraphQl => self.shell(ASK_THE_API),
        };
        command.env("QUERY", &example.code);
        command.env("REQUEST", json!({ "query": example.code }).to_string());
        let output = command.output().unwrap();
        // What runs in the background may not have made its tables yet.
        let may_be_early = !self.background.is_empty() && example.output.is_some();
        if may_be_early && !output.status.success() {
            return String::from_utf8_lossy(&output.stderr).into();
        }
        stdout(output)
    }

    fn shell(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_carbon")).parent().unwrap();
        let mut command = Command::new("bash");
        command.args(["-euo", "pipefail", "-c", &self.stand_ins.localize(script)]);
        command.current_dir(self.folder.path()).env_clear().envs(self.stand_ins.variables.clone());
        command.env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()));
        command.env("HOME", self.folder.path());
        command
    }

    fn check_the_background(&mut self) {
        for Background { running, log } in &mut self.background {
            let has_ended = running.0.try_wait().unwrap().is_some();
            assert!(!has_ended, "it did not keep running: {}", fs::read_to_string(log).unwrap());
        }
    }

    /// Stops what keeps running, which must not fail.
    pub(super) fn finish(mut self) {
        self.check_the_background();
        for Background { running, log } in self.background.iter_mut().rev() {
            signal(running, "TERM");
            // A program that does not handle the signal has no exit code.
            let code = running.0.wait().unwrap().code();
            assert!(code.is_none_or(|code| code == 0), "{}", fs::read_to_string(log).unwrap());
        }
    }
}
