//! What the built-in programs add to a run, and to the binary.

use std::{fs, process::Command, time::Instant};

use anyhow::ensure;
use carbon_test_utils::sample;

use crate::{
    builds::Build,
    works::{Bench, line},
};

const RUNS: usize = 101;
/// A program of middling size, and the largest.
const PROGRAMS: [&str; 2] = ["pumpfun", "drift-v2"];

impl Bench {
    /// Each run decodes the sample ledger, which has none of the program's calls.
    pub(crate) fn catalogue(&self) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        let folder = tempfile::tempdir()?;
        sample::write(folder.path())?;
        let milliseconds = |flags: &[&str]| {
            let mut command = Command::new(&carbon);
            command.current_dir(&folder).args(["decode", "--idl", "sample_dex.json", "blocks"]);
            let started = Instant::now();
            ensure!(command.args(flags).output()?.status.success(), "`decode {flags:?}` failed");
            Ok(started.elapsed().as_secs_f64() * 1e3)
        };
        for program in PROGRAMS {
            let mut with = Vec::new();
            let mut without = Vec::new();
            for _ in 0..RUNS {
                with.push(milliseconds(&["--program", program])?);
                without.push(milliseconds(&[])?);
            }
            println!("a run with no built-in program, and with {program}");
            line("wall, ms", median(without), median(with));
        }

        let versions = carbon_catalogue::programs().iter().flat_map(|program| program.versions);
        let layouts = versions.map(|version| version.json.len()).sum::<usize>() as f64 / 1e6;
        let binary = fs::metadata(&carbon)?.len() as f64 / 1e6;
        println!("the binary without the layouts, which it holds as they are, and with them");
        line("MB", binary - layouts, binary);
        Ok(())
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
