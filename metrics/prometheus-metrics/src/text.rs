//! Prometheus's text format, version 0.0.4.

use std::collections::BTreeMap;

use carbon_core::{
    metrics::MetricsSnapshot,
    monitor::{Reading, Series},
};

/// The samples of one metric, by their labels.
struct Family {
    heading: String,
    samples: BTreeMap<String, String>,
}

/// Prometheus refuses a whole page that lists a series twice, so the first of each is kept.
pub(crate) fn format(snapshot: &MetricsSnapshot, series: &[Series]) -> String {
    let mut families = BTreeMap::<String, Family>::new();
    let mut add = |name: &str, help: &str, labels: &[(&str, String)], reading: &Reading| {
        let (name, labels) = (valid_name(name), label_list(labels));
        let (kind, lines) = lines(&name, &labels, reading);
        let help = help.replace('\\', "\\\\").replace('\n', "\\n");
        let heading = format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
        let family = families.entry(name).or_insert(Family { heading, samples: BTreeMap::new() });
        family.samples.entry(labels).or_insert(lines);
    };
    for (name, help, value) in &snapshot.counters {
        add(name, help, &[], &Reading::Counter(*value));
    }
    for (name, help, value) in &snapshot.gauges {
        add(name, help, &[], &Reading::Gauge(*value));
    }
    for (name, help, value) in &snapshot.histograms {
        add(name, help, &[], &Reading::Histogram(value.clone()));
    }
    for one in series {
        add(one.name, one.help, &one.labels, &one.reading);
    }
    families
        .into_values()
        .flat_map(|it| std::iter::once(it.heading).chain(it.samples.into_values()))
        .collect()
}

/// The type of `reading`, and its sample lines.
fn lines(name: &str, labels: &str, reading: &Reading) -> (&'static str, String) {
    let braced = if labels.is_empty() { String::new() } else { format!("{{{labels}}}") };
    match reading {
        Reading::Counter(value) => ("counter", format!("{name}{braced} {value}\n")),
        Reading::Gauge(value) => ("gauge", format!("{name}{braced} {}\n", number(*value))),
        Reading::Histogram(histogram) => {
            let comma = if labels.is_empty() { "" } else { "," };
            let bucket = |end: f64, count| {
                format!("{name}_bucket{{{labels}{comma}le=\"{}\"}} {count}\n", number(end))
            };
            let (mut text, mut so_far) = (String::new(), 0);
            for (&end, count) in
                histogram.boundaries.iter().zip(&histogram.counts).filter(|it| it.0.is_finite())
            {
                so_far += count;
                text += &bucket(end, so_far);
            }
            let (total, sum) = (histogram.counts.iter().sum::<u64>(), number(histogram.sum));
            text += &bucket(f64::INFINITY, total);
            ("histogram", format!("{text}{name}_sum{braced} {sum}\n{name}_count{braced} {total}\n"))
        }
    }
}

fn label_list(labels: &[(&str, String)]) -> String {
    let pair = |(name, value): &(&str, String)| {
        format!(
            "{name}=\"{}\"",
            value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
        )
    };
    labels.iter().map(pair).collect::<Vec<_>>().join(",")
}

fn valid_name(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != ':', "_");
    if name.starts_with(|c: char| !c.is_ascii_digit()) { name } else { format!("_{name}") }
}

fn number(value: f64) -> String {
    match value {
        f64::INFINITY => "+Inf".into(),
        f64::NEG_INFINITY => "-Inf".into(),
        _ => value.to_string(),
    }
}
