//! A real PgBouncer for one test.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use tempfile::TempDir;

use crate::{TestDatabase, postgres};

/// It listens on loopback until it is dropped.
#[derive(Debug)]
pub struct TestPgBouncer {
    process: Child,
    port: u16,
    _folder: TempDir,
}

impl TestPgBouncer {
    /// Starts `pgbouncer` from the path, in front of `server`. `settings` are lines of its
    /// configuration, such as `pool_mode = transaction`.
    ///
    /// # Panics
    ///
    /// If it does not start, or `server` is a file.
    pub fn start(server: &TestDatabase, settings: &str) -> Self {
        let server_port = server.port.expect("a pooler needs a server");
        let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
        let port = free.expect("loopback has a free port").port();
        let folder = tempfile::tempdir().expect("a temporary folder can be made");
        let config = folder.path().join("pgbouncer.ini");
        let text = format!(
            "[databases]\npostgres = host=127.0.0.1 port={server_port} user=carbon\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = any\nserver_login_retry = 1\n{settings}\n"
        );
        fs::write(&config, text).expect("the folder is ours");
        let mut command = Command::new("pgbouncer");
        // It refuses to run as root.
        if postgres::is_root() {
            command.args(["-u", "postgres"]);
        }
        let process =
            command.arg(config).stderr(Stdio::null()).spawn().expect("pgbouncer is on the path");
        let mut this = Self { process, port, _folder: folder };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(matches!(this.process.try_wait(), Ok(None)), "pgbouncer has ended");
            sleep(Duration::from_millis(10));
        }
        this
    }

    /// Its URL.
    pub fn target(&self) -> String {
        format!("postgres://carbon@127.0.0.1:{}/postgres", self.port)
    }

    /// As [`TestDatabase::psql`], through the pooler.
    pub fn psql(&self, sql: &str) -> String {
        postgres::psql(&self.target(), sql)
    }
}

impl Drop for TestPgBouncer {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
