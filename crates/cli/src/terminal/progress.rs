//! Standard error: the log, and progress.

use std::{
    io::{self, Write},
    sync::LazyLock,
    time::{Duration, Instant},
};

use carbon_file_datasource::FileProgress;
use carbon_indexer::{IndexerHandle, IndexerProgress};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::terminal::pace::{Download, Pace};

const REDRAW_EVERY: Duration = Duration::from_millis(100);
/// For a log file, where a bar cannot be drawn.
const PRINT_EVERY: Duration = Duration::from_secs(10);
/// These write whole requests, keys included, below the level of a warning.
const TALKATIVE_CRATES: [&str; 5] = ["async_nats", "hyper", "reqwest", "rustls", "tungstenite"];

const NOT_YET: &str = "waiting for the first slot";

static BAR: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);

/// Shows warnings and errors, or what `RUST_LOG` asks for.
pub(crate) fn init_logging() {
    let mut logger =
        env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("warn"));
    for name in TALKATIVE_CRATES {
        logger.filter_module(name, log::LevelFilter::Warn);
    }
    logger
        .format(|out, line| {
            writeln!(out, "{}: {}", line.level().as_str().to_lowercase(), line.args())
        })
        .target(env_logger::Target::Pipe(Box::new(AboveTheBar)))
        .init();
}

/// What is being read.
pub(crate) enum Reading {
    Files(FileProgress),
    /// Says where things stand, in one line.
    Slots(Box<dyn FnMut(&mut Pace) -> String + Send>),
}

impl Reading {
    /// `place` gives the slot reached and the chain's tip.
    pub(crate) fn of_chain(
        place: impl Fn() -> Option<(u64, u64)> + Send + 'static,
        last_slot: u64,
    ) -> Self {
        Self::Slots(Box::new(move |pace| match place() {
            Some((reached, tip)) => pace.describe(Instant::now(), reached, tip, last_slot),
            None => NOT_YET.into(),
        }))
    }

    pub(crate) fn of_indexer(handle: IndexerHandle, mut downloads: Vec<Download>) -> Self {
        Self::Slots(Box::new(move |pace| {
            let now = Instant::now();
            let describe = |it: IndexerProgress| match it.chain_tip {
                Some(tip) => pace.describe(now, it.slot, tip, it.last_slot),
                None => format!("slot {}", it.slot),
            };
            let mut parts = Vec::from_iter(handle.progress().map(describe));
            parts.extend(downloads.iter_mut().filter_map(|download| download.describe(now)));
            if parts.is_empty() {
                parts.extend(downloads.iter().filter_map(Download::describe_end));
            }
            if parts.is_empty() { NOT_YET.into() } else { parts.join("; ") }
        }))
    }
}

/// Shows how far the reading has come until `work` is done.
pub(crate) async fn show<T>(mut reading: Reading, work: impl Future<Output = T>) -> T {
    let template = match reading {
        Reading::Files(_) => "{msg:8} [{bar:40}] {pos}/{len}, {eta} left",
        Reading::Slots(_) => "{wide_msg}",
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    BAR.set_style(style.progress_chars("=> "));
    BAR.set_draw_target(ProgressDrawTarget::stderr());
    let painter = tokio::spawn(async move {
        let (mut pace, mut printed) = (Pace::default(), Instant::now());
        loop {
            tokio::time::sleep(REDRAW_EVERY).await;
            match &mut reading {
                Reading::Files(read) => draw(read),
                Reading::Slots(describe) => {
                    let line = describe(&mut pace);
                    if BAR.is_hidden() && printed.elapsed() >= PRINT_EVERY {
                        printed = Instant::now();
                        // Progress is not worth failing a run for.
                        let _ = writeln!(io::stderr(), "{line}");
                    }
                    BAR.set_message(line);
                }
            }
        }
    });
    let outcome = work.await;
    painter.abort();
    BAR.finish_and_clear();
    BAR.set_draw_target(ProgressDrawTarget::hidden());
    outcome
}

fn draw(read: &FileProgress) {
    let (stage, done, total) = if read.files_scanned() < read.files() {
        ("scanning", read.files_scanned(), read.files())
    } else {
        ("indexing", read.results_read(), read.results())
    };
    if BAR.message() != stage {
        BAR.reset();
        BAR.set_message(stage);
    }
    BAR.set_length(total as u64);
    BAR.set_position(done as u64);
}

struct AboveTheBar;

impl Write for AboveTheBar {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        BAR.suspend(|| io::stderr().write_all(text)).map(|()| text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
