//! Runs every example.

mod signals;
