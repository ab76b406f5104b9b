//! Counters, gauges and histograms that live in statics, and the registry that exporters read.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::error::CarbonResult;

/// The buckets of every `_nanoseconds` histogram: a microsecond to a second, by tens.
pub const NANOSECOND_BUCKETS: [f64; 7] = [1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

/// Something measured.
pub trait Metric: Send + Sync {
    /// The name under which it is exported.
    fn name(&self) -> &'static str;

    /// One line on what it measures.
    fn help(&self) -> &'static str {
        ""
    }
}

/// A count that only grows.
#[derive(Debug)]
pub struct Counter {
    name: &'static str,
    help: &'static str,
    value: AtomicU64,
}

impl Counter {
    /// A counter at zero.
    pub const fn new(name: &'static str, help: &'static str) -> Self {
        Self { name, help, value: AtomicU64::new(0) }
    }

    /// Adds one.
    pub fn inc(&self) {
        self.inc_by(1);
    }

    /// Adds `count`.
    pub fn inc_by(&self, count: u64) {
        self.value.fetch_add(count, Relaxed);
    }

    /// The count so far.
    pub fn get(&self) -> u64 {
        self.value.load(Relaxed)
    }
}

/// A value that goes up and down.
#[derive(Debug)]
pub struct Gauge {
    name: &'static str,
    help: &'static str,
    bits: AtomicU64,
}

impl Gauge {
    /// A gauge at zero.
    pub const fn new(name: &'static str, help: &'static str) -> Self {
        Self { name, help, bits: AtomicU64::new(0) }
    }

    /// Replaces the value.
    pub fn set(&self, value: f64) {
        self.bits.store(value.to_bits(), Relaxed);
    }

    /// Adds `delta`, which may be negative.
    pub fn add(&self, delta: f64) {
        self.bits.update(Relaxed, Relaxed, |bits| (f64::from_bits(bits) + delta).to_bits());
    }

    /// The current value.
    pub fn get(&self) -> f64 {
        f64::from_bits(self.bits.load(Relaxed))
    }
}

/// How often values fell into each of a set of buckets.
#[derive(Debug)]
pub struct Histogram {
    name: &'static str,
    help: &'static str,
    boundaries: Vec<f64>,
    counts: Vec<AtomicU64>,
    sum: Gauge,
}

impl Histogram {
    /// An empty histogram. Each of the ascending `boundaries` is a bucket's inclusive upper end.
    pub fn new(name: &'static str, help: &'static str, boundaries: Vec<f64>) -> Self {
        let counts = (0..=boundaries.len()).map(|_| AtomicU64::new(0)).collect();
        Self { name, help, boundaries, counts, sum: Gauge::new(name, help) }
    }

    /// Counts `value` in its bucket.
    pub fn record(&self, value: f64) {
        let bucket = self.boundaries.partition_point(|&boundary| boundary < value);
        self.counts[bucket].fetch_add(1, Relaxed);
        self.sum.add(value);
    }

    /// The counts so far.
    pub fn get(&self) -> HistogramSnapshot {
        HistogramSnapshot {
            counts: self.counts.iter().map(|count| count.load(Relaxed)).collect(),
            boundaries: self.boundaries.clone(),
            sum: self.sum.get(),
        }
    }
}

macro_rules! impl_metric {
    ($($type:ty),*) => {$(
        impl Metric for $type {
            fn name(&self) -> &'static str {
                self.name
            }

            fn help(&self) -> &'static str {
                self.help
            }
        }
    )*};
}

impl_metric!(Counter, Gauge, Histogram);

/// A histogram at one moment.
#[derive(Debug, Clone, PartialEq)]
pub struct HistogramSnapshot {
    /// Values per bucket, not cumulative. The last holds those above every boundary.
    pub counts: Vec<u64>,
    /// The buckets' inclusive upper ends.
    pub boundaries: Vec<f64>,
    /// The sum of all values.
    pub sum: f64,
}

/// Every registered metric at one moment, as name, help and value.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct MetricsSnapshot {
    /// The counters.
    pub counters: Vec<(&'static str, &'static str, u64)>,
    /// The gauges.
    pub gauges: Vec<(&'static str, &'static str, f64)>,
    /// The histograms.
    pub histograms: Vec<(&'static str, &'static str, HistogramSnapshot)>,
}

/// The metrics of the process. Registering a metric again changes nothing.
#[derive(Debug)]
pub struct MetricsRegistry {
    counters: Listed<Counter>,
    gauges: Listed<Gauge>,
    histograms: Listed<Histogram>,
}

impl MetricsRegistry {
    /// The one registry.
    pub fn global() -> &'static MetricsRegistry {
        static GLOBAL: MetricsRegistry = MetricsRegistry {
            counters: Listed::new(),
            gauges: Listed::new(),
            histograms: Listed::new(),
        };
        &GLOBAL
    }

    /// Lists `counter` in snapshots.
    pub fn register_counter(&self, counter: &'static Counter) {
        self.counters.add(counter);
    }

    /// Lists `gauge` in snapshots.
    pub fn register_gauge(&self, gauge: &'static Gauge) {
        self.gauges.add(gauge);
    }

    /// Lists `histogram` in snapshots.
    pub fn register_histogram(&self, histogram: &'static Histogram) {
        self.histograms.add(histogram);
    }

    /// The registered counter of this name, which is made if there is none.
    pub fn counter(&self, name: &str, help: &'static str) -> &'static Counter {
        self.counters.named(name, |name| Counter::new(name, help))
    }

    /// The registered histogram of this name, which is made if there is none.
    pub fn histogram(
        &self,
        name: &str,
        help: &'static str,
        boundaries: &[f64],
    ) -> &'static Histogram {
        self.histograms.named(name, |name| Histogram::new(name, help, boundaries.to_vec()))
    }

    /// The current values, in order of registration.
    pub fn snapshot(&self) -> MetricsSnapshot {
        MetricsSnapshot {
            counters: self.counters.read(Counter::get),
            gauges: self.gauges.read(Gauge::get),
            histograms: self.histograms.read(Histogram::get),
        }
    }
}

#[derive(Debug)]
struct Listed<M: 'static>(Mutex<Vec<&'static M>>);

impl<M: Metric> Listed<M> {
    const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    fn add(&self, metric: &'static M) {
        let mut metrics = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !metrics.iter().any(|&listed| std::ptr::eq(listed, metric)) {
            metrics.push(metric);
        }
    }

    fn named(&self, name: &str, make: impl FnOnce(&'static str) -> M) -> &'static M {
        let mut metrics = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(listed) = metrics.iter().find(|metric| metric.name() == name) {
            return listed;
        }
        let made = Box::leak(Box::new(make(name.to_owned().leak())));
        metrics.push(made);
        made
    }

    fn read<V>(&self, value: fn(&M) -> V) -> Vec<(&'static str, &'static str, V)> {
        let metrics = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        metrics.iter().map(|metric| (metric.name(), metric.help(), value(metric))).collect()
    }
}

/// Publishes metrics. An error from any method fails the run.
pub trait MetricsExporter: Send + Sync {
    /// Called when the run starts, inside the Tokio runtime. Periodic exporters start their timer.
    fn initialize(self: Arc<Self>) -> CarbonResult<()> {
        Ok(())
    }

    /// Publishes `snapshot`. The pipeline calls this once, when the run ends.
    fn export(&self, snapshot: &MetricsSnapshot) -> CarbonResult<()>;

    /// Called after the last export.
    fn shutdown(&self) -> CarbonResult<()> {
        Ok(())
    }
}
