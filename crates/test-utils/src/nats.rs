//! Real NATS servers with JetStream, for one test.

use std::{
    fs,
    net::TcpListener,
    process::{Child, Command},
    thread::sleep,
    time::{Duration, Instant},
};

use tempfile::TempDir;

const START_WITHIN: Duration = Duration::from_secs(60);

/// One `nats-server` from the path, or a cluster of them, on loopback until this is dropped.
///
/// Every method panics if a server does not do as it is told.
#[derive(Debug)]
pub struct TestNats {
    folder: TempDir,
    ports: Vec<u16>,
    servers: Vec<Option<Child>>,
}

impl TestNats {
    /// Starts `size` servers, each with `settings` added to its configuration.
    pub fn start(size: usize, settings: &str) -> Self {
        let bind = |_| TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let reserved: Vec<_> = (0..2 * size).map(bind).collect();
        let mut ports: Vec<_> =
            reserved.into_iter().map(|it| it.local_addr().expect("it is bound").port()).collect();
        let (cluster_ports, folder) =
            (ports.split_off(size), tempfile::tempdir().expect("a temporary folder"));
        let routes: Vec<_> =
            cluster_ports.iter().map(|port| format!("nats://127.0.0.1:{port}")).collect();
        for (at, (port, cluster_port)) in ports.iter().zip(&cluster_ports).enumerate() {
            let mut config = format!(
                "server_name: n{at}\nlisten: 127.0.0.1:{port}\nlog_file: \"{at}.log\"\njetstream {{ store_dir: \"{at}\" }}\n{settings}\n"
            );
            if size > 1 {
                config += &format!(
                    "cluster {{ name: test, listen: 127.0.0.1:{cluster_port}, routes: {routes:?} }}"
                );
            }
            fs::write(folder.path().join(format!("{at}.conf")), config)
                .expect("the folder is ours");
        }
        let mut this = Self { folder, ports, servers: (0..size).map(|_| None).collect() };
        (0..size).for_each(|at| this.revive(at));
        if size > 1 {
            this.await_line(0, "metadata leader");
        }
        this
    }

    /// The servers' URLs, joined by commas.
    pub fn url(&self) -> String {
        Vec::from_iter(self.ports.iter().map(|port| format!("nats://127.0.0.1:{port}"))).join(",")
    }

    /// The first server whose log holds `text`.
    pub fn who_said(&self, text: &str) -> Option<usize> {
        (0..self.ports.len()).find(|&at| self.log(at).contains(text))
    }

    /// Kills a server with no warning.
    pub fn kill(&mut self, at: usize) {
        if let Some(mut server) = self.servers[at].take() {
            // It may have failed by itself.
            let _ = (server.kill(), server.wait());
        }
    }

    /// Starts a server again, with what it had stored.
    pub fn revive(&mut self, at: usize) {
        fs::write(self.folder.path().join(format!("{at}.log")), "").expect("the folder is ours");
        let mut command = Command::new("nats-server");
        command.current_dir(self.folder.path()).args(["-c", &format!("{at}.conf")]);
        self.servers[at] = Some(command.spawn().expect("nats-server is on the path"));
        self.await_line(at, "Server is ready");
    }

    fn await_line(&self, at: usize, text: &str) {
        let started = Instant::now();
        while !self.log(at).contains(text) {
            assert!(started.elapsed() < START_WITHIN, "{}", self.log(at));
            sleep(Duration::from_millis(20));
        }
    }

    fn log(&self, at: usize) -> String {
        fs::read_to_string(self.folder.path().join(format!("{at}.log"))).unwrap_or_default()
    }
}

impl Drop for TestNats {
    fn drop(&mut self) {
        (0..self.ports.len()).for_each(|at| self.kill(at));
    }
}
