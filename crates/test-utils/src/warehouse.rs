//! A place for a bulk sink in one test: a folder, or a real MinIO or ClickHouse server of its own.

use std::{
    env,
    fs::{self, File},
    io::Write,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use tempfile::TempDir;

const START_WITHIN: Duration = Duration::from_secs(90);
const USER: &str = "carbon";
/// ClickHouse's own library has the whole server in it, and this calls its `main`.
const RUN_CLICKHOUSE: &str = "
import ctypes, sys
words = [word.encode() for word in sys.argv[2:]]
ctypes.CDLL(sys.argv[1]).chdb_query_cmdline(len(words), (ctypes.c_char_p * len(words))(*words))
";
const LISTEN: &str = "SYSTEM START LISTEN HTTP; SELECT sleep(1) FROM numbers(7200) SETTINGS max_block_size = 1 FORMAT Null";

/// What a [`TestWarehouse`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarehouseKind {
    /// Parquet files in a folder, which `duckdb` reads.
    Folder,
    /// Parquet files in a bucket of `minio`.
    Minio,
    /// A database of the server in the library that `CARBON_CHDB` names.
    ClickHouse,
}

/// It lives in a temporary folder, and a server listens on loopback until this is dropped.
///
/// Every method panics if a program does not do as it is told.
#[derive(Debug)]
pub struct TestWarehouse {
    kind: WarehouseKind,
    folder: TempDir,
    is_mounted: bool,
    port: u16,
    server: Option<Child>,
}

impl TestWarehouse {
    /// MinIO's secret key, which no message should repeat.
    pub const PASSWORD: &str = "test-password";

    /// An empty one.
    pub fn start(kind: WarehouseKind) -> Self {
        let mut this = Self::new(kind);
        this.revive();
        this
    }

    /// An empty one on a disk of its own, which can be [filled](Self::fill_disk). It needs root.
    pub fn on_a_small_disk(kind: WarehouseKind) -> Self {
        let mut this = Self::new(kind);
        run(Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=128m", "none"])
            .arg(this.folder.path()));
        this.is_mounted = true;
        this.revive();
        this
    }

    fn new(kind: WarehouseKind) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
        let port = free.expect("loopback has a free port").port();
        Self {
            kind,
            folder: tempfile::tempdir().expect("a temporary folder"),
            is_mounted: false,
            port,
            server: None,
        }
    }

    /// What `--db` takes.
    pub fn url(&self) -> String {
        match self.kind {
            WarehouseKind::Folder => format!("parquet://{}", self.data().display()),
            WarehouseKind::Minio => "s3://lake/solana".into(),
            WarehouseKind::ClickHouse => format!("clickhouse://127.0.0.1:{}/solana", self.port),
        }
    }

    /// The `AWS_*` variables that reach it, each as its name and value.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("AWS_ENDPOINT_URL", self.address("")),
            ("AWS_ACCESS_KEY_ID", USER.into()),
            ("AWS_SECRET_ACCESS_KEY", Self::PASSWORD.into()),
        ]
    }

    /// The folder that holds all its data.
    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// Kills its server, if it has one, with no warning.
    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            // It may have failed by itself.
            let _ = (server.kill(), server.wait());
        }
    }

    /// Starts its server again, with what it had stored.
    pub fn revive(&mut self) {
        let port = self.port.to_string();
        let mut command;
        let ready = match self.kind {
            WarehouseKind::Folder => return,
            WarehouseKind::Minio => {
                fs::create_dir_all(self.data().join("lake")).expect("the folder is ours");
                command = Command::new("minio");
                command
                    .args(["server", "--address", &format!("127.0.0.1:{port}")])
                    .arg(self.data());
                command.env("MINIO_ROOT_USER", USER).env("MINIO_ROOT_PASSWORD", Self::PASSWORD);
                command.envs(
                    ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"]
                        .map(|it| (it, "off")),
                );
                "/lake?list-type=2"
            }
            WarehouseKind::ClickHouse => {
                let library = env::var_os("CARBON_CHDB").expect("CARBON_CHDB names libchdb.so");
                command = Command::new("python3");
                command
                    .args(["-c", RUN_CLICKHOUSE])
                    .arg(library)
                    .args(["clickhouse", "--path"])
                    .arg(self.data());
                command.args([
                    "--listen_host",
                    "127.0.0.1",
                    "--http_port",
                    &port,
                    "--query",
                    LISTEN,
                ]);
                "/ping"
            }
        };
        command
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        self.server = Some(command.spawn().expect("the server is installed"));
        let started = Instant::now();
        while !self.curl(ready).output().expect("curl is installed").status.success() {
            assert!(started.elapsed() < START_WITHIN, "{:?} did not start", self.kind);
            sleep(Duration::from_millis(50));
        }
    }

    /// Leaves no room on its [own disk](Self::on_a_small_disk).
    pub fn fill_disk(&self) {
        assert!(self.is_mounted, "only a disk of its own may be filled");
        let mut ballast =
            File::create(self.folder.path().join("ballast")).expect("the folder is ours");
        while ballast.write_all(&[0; 4_096]).is_ok() {}
    }

    /// Makes room on it again.
    pub fn free_disk(&self) {
        fs::remove_file(self.folder.path().join("ballast")).expect("it was filled");
    }

    /// The rows of `SELECT columns FROM table`, with each value as text, in no order. Parquet is read
    /// by DuckDB, with a plain glob.
    pub fn select(&self, columns: &[String], table: &str) -> Vec<Vec<Option<String>>> {
        let as_text =
            |ty| Vec::from_iter(columns.iter().map(|it| format!("CAST({it} AS {ty})"))).join(", ");
        let lines = if self.kind == WarehouseKind::ClickHouse {
            self.execute(&format!(
                "SELECT {} FROM {table} FORMAT JSONCompactEachRow",
                as_text("Nullable(String)")
            ))
        } else {
            let copy = tempfile::tempdir().expect("a temporary folder");
            let folder = self.files_of(table, copy.path());
            if folder.read_dir().map_or(true, |mut files| files.next().is_none()) {
                return Vec::new();
            }
            let glob =
                format!("read_parquet('{}/**/*.parquet', union_by_name = true)", folder.display());
            let select = format!("SELECT to_json([{}]) FROM {glob}", as_text("VARCHAR"));
            run(Command::new("duckdb").args(["-noheader", "-list", "-c", &select]))
        };
        lines.lines().map(|line| serde_json::from_str(line).expect("a row is JSON")).collect()
    }

    /// The answer of ClickHouse to `sql`.
    pub fn execute(&self, sql: &str) -> String {
        run(self.curl("/?database=solana").args(["--data-binary", sql]))
    }

    /// The folder with the files of `table`. A bucket's are copied into `copy`.
    fn files_of(&self, table: &str, copy: &Path) -> PathBuf {
        if self.kind == WarehouseKind::Folder {
            return self.data().join(table);
        }
        let listing = run(&mut self.curl(&format!("/lake?list-type=2&prefix=solana%2F{table}%2F")));
        for (key, _) in listing.split("<Key>").skip(1).filter_map(|rest| rest.split_once("</Key>"))
        {
            run(self.curl(&format!("/lake/{key}")).arg("--remote-name").current_dir(copy));
        }
        copy.into()
    }

    fn address(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    fn curl(&self, path: &str) -> Command {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail-with-body", "--noproxy", "*", &self.address(path)]);
        if self.kind == WarehouseKind::Minio {
            curl.args([
                "--aws-sigv4",
                "aws:amz:us-east-1:s3",
                "--user",
                &format!("{USER}:{}", Self::PASSWORD),
            ]);
        }
        curl
    }
}

fn run(command: &mut Command) -> String {
    let output = command.output().expect("the program is installed");
    let [out, errors] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    assert!(output.status.success(), "{:?}: {out}{errors}", command.get_program());
    out
}

impl Drop for TestWarehouse {
    fn drop(&mut self) {
        self.kill();
        if self.is_mounted {
            // A test that has failed already should not fail again here.
            let _ = Command::new("umount").arg("--lazy").arg(self.folder.path()).status();
        }
    }
}
