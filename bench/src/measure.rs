//! What a process costs.

use std::{
    io,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::ensure;
use serde::Deserialize;
use wait4::Wait4;

/// The indexer prints those of these that only it can know.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Cost {
    /// Seconds, user and system.
    pub(crate) cpu: f64,
    pub(crate) wall: f64,
    pub(crate) peak_mib: f64,
    /// Microseconds.
    pub(crate) p50: f64,
    pub(crate) p99: f64,
    pub(crate) stored_bytes: f64,
    /// Instructions, by decoder.
    pub(crate) decoded: Vec<u64>,
}

/// Runs `command`, which must succeed.
pub(crate) fn once(command: &mut Command) -> anyhow::Result<Cost> {
    let started = Instant::now();
    let mut child = command.env("RUST_LOG", "error").stdout(Stdio::piped()).spawn()?;
    let output = child.stdout.take().map(io::read_to_string).transpose()?.unwrap_or_default();
    let used = child.wait4()?;
    ensure!(used.status.success(), "{:?} failed", command.get_program());
    let mut cost: Cost =
        if output.starts_with('{') { serde_json::from_str(&output)? } else { Cost::default() };
    if cost.wall == 0.0 {
        cost.cpu = (used.rusage.utime + used.rusage.stime).as_secs_f64();
        cost.wall = started.elapsed().as_secs_f64();
        cost.peak_mib = used.rusage.maxrss as f64 / f64::from(1 << 20);
    }
    Ok(cost)
}

/// Runs the `sides` in turn, `rounds` times, and gives each one's medians.
pub(crate) fn in_turn<const N: usize>(
    rounds: usize,
    sides: [&dyn Fn() -> anyhow::Result<Cost>; N],
) -> anyhow::Result<[Cost; N]> {
    let mut costs = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (side, costs) in sides.iter().zip(&mut costs) {
            costs.push(side()?);
        }
    }
    for costs in &costs {
        ensure!(costs.iter().all(|it| it.decoded == costs[0].decoded), "a run lost instructions");
    }
    Ok(costs.map(|costs| {
        let median = |figure: fn(&Cost) -> f64| {
            let mut figures: Vec<_> = costs.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        };
        Cost {
            cpu: median(|it| it.cpu),
            wall: median(|it| it.wall),
            peak_mib: median(|it| it.peak_mib),
            p50: median(|it| it.p50),
            p99: median(|it| it.p99),
            stored_bytes: median(|it| it.stored_bytes),
            decoded: costs[0].decoded.clone(),
        }
    }))
}
