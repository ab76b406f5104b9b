//! Metrics and readiness.

pub mod metrics;
pub mod monitor;
