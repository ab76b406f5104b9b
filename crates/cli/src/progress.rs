//! Standard error: the log, and a progress bar when it is a terminal.

use std::{
    io::{self, Write},
    sync::LazyLock,
    time::Duration,
};

use carbon_file_datasource::FileProgress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const REDRAW_EVERY: Duration = Duration::from_millis(100);

static BAR: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);

/// Shows warnings and errors, or what `RUST_LOG` asks for.
pub(crate) fn init_logging() {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("warn"))
        .format(|out, line| {
            writeln!(out, "{}: {}", line.level().as_str().to_lowercase(), line.args())
        })
        .target(env_logger::Target::Pipe(Box::new(AboveTheBar)))
        .init();
}

/// Draws how far the reading has come until `work` is done.
pub(crate) async fn show<T>(read: &FileProgress, work: impl Future<Output = T>) -> T {
    let style = ProgressStyle::with_template("{msg:8} [{bar:40}] {pos}/{len}, {eta} left");
    BAR.set_style(style.expect("the template is valid").progress_chars("=> "));
    BAR.set_draw_target(ProgressDrawTarget::stderr());
    let read = read.clone();
    let painter = tokio::spawn(async move {
        loop {
            tokio::time::sleep(REDRAW_EVERY).await;
            draw(&read);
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
