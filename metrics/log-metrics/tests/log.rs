//! What `LogMetrics` writes.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use carbon_core::pipeline::Pipeline;
use carbon_log_metrics::LogMetrics;
use carbon_test_utils::{Recorder, Replay, block_details};

struct Lines(Mutex<Vec<String>>);

static LINES: Lines = Lines(Mutex::new(Vec::new()));

impl log::Log for Lines {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        (metadata.target(), metadata.level()) == ("carbon_log_metrics", log::Level::Info)
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

#[tokio::test(start_paused = true)]
async fn it_reports_at_once_then_every_interval_then_at_the_end() {
    log::set_logger(&LINES).unwrap();
    log::set_max_level(log::LevelFilter::Info);
    let builder = Pipeline::builder()
        .datasource(Replay::new((0..4).map(block_details)))
        .block_details(Recorder::default().slow(Duration::from_secs(2)).failing_on("0"))
        .metrics(Arc::new(LogMetrics::new()));
    builder.build().unwrap().run().await.unwrap();
    tokio::time::sleep(Duration::from_secs(60)).await;

    let lines = LINES.0.lock().unwrap();
    let totals: Vec<_> = lines.iter().filter(|line| !line.starts_with(' ')).collect();
    assert!(totals[0].starts_with("00:00:00 (+0ns) | 0 processed (0%)"), "{totals:?}");
    assert_eq!(
        totals[1..],
        [
            "00:00:05 (+5s) | 2 processed (50%), 1 successful, 1 failed (50%), 1 in queue",
            "00:00:08 (+3s) | 4 processed (100%), 3 successful, 1 failed (25%), 0 in queue",
        ]
    );
    for line in [
        "  carbon_block_details_processed_total: 3",
        "  carbon_updates_process_time_nanoseconds: count=4",
    ] {
        assert!(lines.iter().any(|logged| logged == line), "{line}");
    }
}
