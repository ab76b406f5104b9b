//! Pictures, as SVG.

use carbon_store::StatusLine;
use maud::{Markup, html};

use crate::explorer::cells;

const WIDTH: f64 = 1_000.0;
const HEIGHT: f64 = 100.0;
/// So that one slot of millions can be seen.
const MIN_WIDTH: f64 = 3.0;

/// A value, from a time on.
pub(super) struct Point {
    pub(super) time: u64,
    pub(super) value: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// For what adds up over a period.
    Bars,
    /// For a level, such as a price.
    Line,
}

/// `points` are in order, and each lasts `seconds`.
pub(super) fn over_time(label: &str, points: &[Point], seconds: u64, shape: Shape) -> Markup {
    let Some(first) = points.first() else { return html! {} };
    let last = points.last().unwrap_or(first);
    let values = || points.iter().map(|point| point.value);
    let baseline = if shape == Shape::Bars { 0.0 } else { first.value };
    let low = values().fold(baseline, f64::min);
    let high = values().fold(baseline, f64::max);
    let end = last.time.saturating_add(seconds);
    let width_of = |seconds: u64| WIDTH * seconds as f64 / (end - first.time) as f64;
    let x = |point: &Point| width_of(point.time - first.time);
    let y =
        |value: f64| if high > low { HEIGHT * (high - value) / (high - low) } else { HEIGHT / 2.0 };
    let steps = points.iter().map(|it| {
        format!("{:.1},{1:.1} {2:.1},{1:.1}", x(it), y(it.value), x(it) + width_of(seconds))
    });
    let range = format!("from {} to {}", number(low), number(high));
    html! {
        figure {
            figcaption { (label) ", " (range) }
            svg.chart role="img" aria-label={ (label) ", " (range) } viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" {
                @if shape == Shape::Line {
                    polyline points=(Vec::from_iter(steps).join(" ")) {}
                } @else {
                    @for point in points {
                        rect x=(rounded(x(point))) y=(rounded(y(point.value.max(0.0))))
                            width=(rounded((width_of(seconds) * 0.85).max(MIN_WIDTH))) height=(rounded((y(point.value) - y(0.0)).abs())) {
                            title { (number(point.value)) " from " (cells::time(point.time)) }
                        }
                    }
                }
            }
            div.ends { span { (cells::time(first.time)) } span { (cells::time(end)) " UTC" } }
        }
    }
}

/// A dataset's ranges and holes, on a scale from the slot `first` to the slot `last`.
pub(super) fn slots(lines: &[StatusLine], first: u64, last: u64) -> Markup {
    let width_of = |slots: u64| WIDTH * slots as f64 / ((last - first) as f64 + 1.0);
    let (holes, held): (Vec<_>, Vec<_>) = lines.iter().partition(|line| line.is_hole);
    html! {
        svg.slots role="img" aria-label={ "Ranges held: " (held.len()) ". Holes: " (holes.len()) "." }
            viewBox={ "0 0 " (WIDTH) " 10" } preserveAspectRatio="none" {
            // A wide hole lies under the ranges, and a narrow one over them, so that each can be seen.
            @for line in in_layers(&holes, &held, |line| width_of(line.last_slot - line.first_slot) < MIN_WIDTH) {
                @let width = width_of((line.last_slot - line.first_slot).saturating_add(1)).max(MIN_WIDTH);
                rect class=(class_of(line)) x=(rounded(width_of(line.first_slot - first).min(WIDTH - width))) width=(rounded(width)) height="10" {
                    title { (line.first_slot) " to " (line.last_slot) ": " (line.state) }
                }
            }
        }
    }
}

fn class_of(line: &StatusLine) -> &'static str {
    if line.is_hole {
        "hole"
    } else if line.is_whole {
        "held"
    } else {
        "partial"
    }
}

fn in_layers<'a>(
    holes: &[&'a StatusLine],
    held: &[&'a StatusLine],
    is_narrow: impl Fn(&StatusLine) -> bool,
) -> Vec<&'a StatusLine> {
    let (narrow, wide): (Vec<_>, Vec<_>) = holes.iter().copied().partition(|hole| is_narrow(hole));
    [&wide[..], held, &narrow[..]].concat()
}

fn rounded(length: f64) -> String {
    format!("{length:.1}")
}

fn number(value: f64) -> String {
    if value.abs() < 1_000.0 {
        return format!("{}", value as f32);
    }
    format!("{}{}", if value < 0.0 { "-" } else { "" }, cells::count(value.abs().round() as u64))
}
