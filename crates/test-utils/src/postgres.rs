//! A database for one test: a SQLite file, or a real PostgreSQL server of its own.

use std::{
    env, fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use rusqlite::{Connection, Row, types::ValueRef};
use tempfile::TempDir;

/// It lives in a temporary folder, and a server listens on loopback until this is dropped.
#[derive(Debug)]
pub struct TestDatabase {
    folder: TempDir,
    pub(crate) port: Option<u16>,
}

impl TestDatabase {
    /// The password in a server's URL, which no message should repeat.
    pub const PASSWORD: &str = "test-password";

    /// The path of a file that does not exist yet.
    pub fn sqlite() -> Self {
        Self { folder: tempfile::tempdir().expect("a temporary folder can be made"), port: None }
    }

    /// Starts a server, whose programs are in the folder `CARBON_POSTGRES_BIN` or on the path.
    ///
    /// # Panics
    ///
    /// If it does not start.
    pub fn postgres() -> Self {
        let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
        let mut this = Self::sqlite();
        if is_root() {
            run(Command::new("chown").arg("postgres").arg(this.folder.path()));
        }
        run(this.tool("initdb").args([
            "--no-sync",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
            "--username=carbon",
        ]));
        let port = *this.port.insert(free.expect("loopback has a free port").port());
        let settings = format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = off\n"
        );
        fs::write(this.data().join("postgresql.auto.conf"), settings).expect("the folder is ours");
        this.control(&["start"]);
        this
    }

    /// Its path or URL.
    pub fn target(&self) -> String {
        match self.port {
            Some(port) => format!("postgres://carbon:{}@127.0.0.1:{port}/postgres", Self::PASSWORD),
            None => self.folder.path().join("test.db").display().to_string(),
        }
    }

    /// The server's data folder.
    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// Crashes the server, and waits until it has recovered.
    pub fn crash(&self) {
        self.control(&["restart", "--mode=immediate"]);
    }

    /// Runs `sql` on the server. Rows are joined by `; `, and their columns by `|`.
    ///
    /// # Panics
    ///
    /// If it fails.
    pub fn psql(&self, sql: &str) -> String {
        psql(&self.target(), sql)
    }

    /// Runs one statement on the server or the file. Each row is a line, with `|` between its columns.
    ///
    /// # Panics
    ///
    /// If it fails.
    pub fn lines(&self, sql: &str) -> Vec<String> {
        match self.port {
            Some(_) => psql_lines(&self.target(), sql),
            None => sqlite_lines(&self.target(), sql).unwrap_or_else(|it| panic!("{sql}: {it}")),
        }
    }

    /// The server's tables and rows, as SQL that [`restore`](Self::restore) takes.
    ///
    /// # Panics
    ///
    /// If `pg_dump` fails.
    pub fn dump(&self) -> String {
        let flags = ["--inserts", "--no-owner", &self.target()];
        let dump = run(Command::new(program("pg_dump")).args(flags));
        // Comments and psql's own commands differ from one dump to the next.
        let is_sql = |line: &&str| !line.is_empty() && !line.starts_with(['-', '\\']);
        dump.lines().filter(is_sql).flat_map(|line| [line, "\n"]).collect()
    }

    /// Runs the SQL in `file` on the server.
    ///
    /// # Panics
    ///
    /// If any of it fails.
    pub fn restore(&self, file: &Path) {
        let mut psql = Command::new(program("psql"));
        run(psql.args(["-Xq", "-v", "ON_ERROR_STOP=1", "-f"]).arg(file).arg(self.target()));
    }

    fn control(&self, args: &[&str]) {
        run(self.tool("pg_ctl").args(args).arg("--log").arg(self.folder.path().join("log")));
    }

    /// The server refuses to run as root.
    fn tool(&self, name: &str) -> Command {
        let mut command = Command::new(if is_root() { "runuser" } else { "env" });
        command
            .args(if is_root() { &["-u", "postgres", "--"][..] } else { &[] })
            .arg(program(name));
        command.current_dir(self.folder.path()).env("PGDATA", self.data());
        command
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        if self.port.is_some() {
            // It may never have started.
            let _ = self
                .tool("pg_ctl")
                .args(["stop", "--mode=immediate"])
                .stdout(Stdio::null())
                .status();
        }
    }
}

pub(crate) fn psql(url: &str, sql: &str) -> String {
    psql_lines(url, sql).join("; ")
}

fn psql_lines(url: &str, sql: &str) -> Vec<String> {
    let output =
        run(Command::new(program("psql")).args(["-XAtq", "-P", "null=null", "-c", sql, url]));
    output.lines().map(Into::into).collect()
}

fn sqlite_lines(path: &str, sql: &str) -> rusqlite::Result<Vec<String>> {
    let connection = Connection::open(path)?;
    let mut statement = connection.prepare(sql)?;
    let columns = 0..statement.column_count();
    let line = |row: &Row| {
        let cells = columns.clone().map(|column| sqlite_text(row.get_ref_unwrap(column)));
        Ok(Vec::from_iter(cells).join("|"))
    };
    statement.query_map([], line)?.collect()
}

fn sqlite_text(value: ValueRef) -> String {
    match value {
        ValueRef::Null => "null".to_owned(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(text) => std::str::from_utf8(text).expect("text is UTF-8").to_owned(),
        ValueRef::Blob(bytes) => hex::encode(bytes),
    }
}

fn program(name: &str) -> PathBuf {
    Path::new(&env::var_os("CARBON_POSTGRES_BIN").unwrap_or_default()).join(name)
}

pub(crate) fn is_root() -> bool {
    run(Command::new("id").arg("-u")).trim() == "0"
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Makes two tests of each `async fn(TestDatabase)`: `NAME::sqlite`, and an ignored `NAME::postgres`.
#[macro_export]
macro_rules! in_both_stores {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$name($crate::TestDatabase::sqlite().into()).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                super::$name($crate::TestDatabase::postgres().into()).await;
            }
        }
    )*};
}
