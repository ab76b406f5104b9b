//! A folder behind HTTP, with the faults of a busy host.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use crate::MockNode;

/// Serves a folder's files by ranges, until it is dropped.
pub struct FileServer {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

/// What goes wrong with one reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileFault {
    /// The connection closes in the middle of the body.
    Cut,
    /// It stays open there, and nothing more comes.
    Stall,
    /// The reply has this status, and no body.
    Status(u16),
}

#[derive(Default)]
struct State {
    folder: PathBuf,
    faults: VecDeque<FileFault>,
    cut_every: Option<u64>,
    ignores_ranges: bool,
    /// The first part of every ETag.
    version: u64,
    requests: u64,
    bytes_asked_for: u64,
    is_stopped: bool,
}

struct Request {
    path: String,
    range: Option<Range<u64>>,
}

impl FileServer {
    /// Starts it on a free port of loopback.
    ///
    /// # Panics
    ///
    /// If there is none.
    pub fn start(folder: &Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let address = listener.local_addr().expect("it is bound");
        let state = Arc::new(Mutex::new(State { folder: folder.into(), ..State::default() }));
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !lock(&shared).is_stopped) {
                let state = Arc::clone(&shared);
                thread::spawn(move || answer(client, &state));
            }
        });
        Self { address, state }
    }

    /// The URL of `path` within the folder. Its query holds [`MockNode::KEY`].
    pub fn url(&self, path: &str) -> String {
        format!("http://{}/{path}?key={}", self.address, MockNode::KEY)
    }

    /// The next replies have these faults.
    pub fn fail(&self, faults: impl IntoIterator<Item = FileFault>) {
        lock(&self.state).faults.extend(faults);
    }

    /// One reply in this many is cut.
    pub fn cut_every(&self, replies: u64) {
        lock(&self.state).cut_every = Some(replies);
    }

    /// It sends whole files, as a validator does.
    pub fn ignore_ranges(&self) {
        lock(&self.state).ignores_ranges = true;
    }

    /// Every file gets another ETag, as if it had been made again.
    pub fn republish(&self) {
        lock(&self.state).version += 1;
    }

    /// The length of all replies so far, had none been cut.
    pub fn bytes_asked_for(&self) -> u64 {
        lock(&self.state).bytes_asked_for
    }
}

impl Drop for FileServer {
    fn drop(&mut self) {
        lock(&self.state).is_stopped = true;
        // This wakes the listener, unless that has gone already.
        let _ = TcpStream::connect(self.address);
    }
}

fn answer(mut client: TcpStream, shared: &Mutex<State>) -> io::Result<()> {
    let request = Request::read(&client)?;
    let mut state = lock(shared);
    state.requests += 1;
    let is_cut = state.cut_every.is_some_and(|every| state.requests.is_multiple_of(every));
    let fault = state.faults.pop_front().or(is_cut.then_some(FileFault::Cut));
    let mut file = match (fault, File::open(state.folder.join(&request.path))) {
        (Some(FileFault::Status(status)), _) => return head(&mut client, status, 0, ""),
        (_, Err(_)) => return head(&mut client, 404, 0, ""),
        (_, Ok(file)) => file,
    };
    let size = file.metadata()?.len();
    let mut headers = format!("ETag: \"{}-{size}\"\r\n", state.version);
    let asked = request.range.filter(|_| !state.ignores_ranges);
    let range = asked.clone().map_or(0..size, |range| range.start..range.end.min(size));
    let length = range.end - range.start;
    state.bytes_asked_for += length;
    drop(state);

    if asked.is_some() {
        headers += &format!("Content-Range: bytes {}-{}/{size}\r\n", range.start, range.end - 1);
    }
    head(&mut client, if asked.is_some() { 206 } else { 200 }, length, &headers)?;
    file.seek(SeekFrom::Start(range.start))?;
    io::copy(&mut file.take(if fault.is_some() { length / 2 } else { length }), &mut client)?;
    if fault == Some(FileFault::Stall) {
        // Until the client gives up.
        io::copy(&mut client, &mut io::sink())?;
    }
    Ok(())
}

fn head(client: &mut TcpStream, status: u16, length: u64, headers: &str) -> io::Result<()> {
    let head = format!(
        "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
    );
    client.write_all(head.as_bytes())
}

impl Request {
    fn read(client: &TcpStream) -> io::Result<Self> {
        let mut lines = BufReader::new(client).lines();
        let first = lines.next().transpose()?.unwrap_or_default();
        let path =
            first.split([' ', '?']).nth(1).unwrap_or_default().trim_start_matches('/').into();
        let mut range = None;
        while let Some(line) = lines.next().transpose()?.filter(|line| !line.is_empty()) {
            range = range.or_else(|| {
                let (first, last) = line.strip_prefix("range: bytes=")?.split_once('-')?;
                Some(first.parse().ok()?..last.parse::<u64>().ok()? + 1)
            });
        }
        Ok(Self { path, range })
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().expect("no holder panics")
}
