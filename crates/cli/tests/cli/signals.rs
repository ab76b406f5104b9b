//! A signal stops `carbon index` in each of its phases, while the database holds it up.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use carbon_test_utils::{MockNode, TestDatabase};

use crate::{Project, Running, runs::*};

/// Far below the time that the database would hold it up for.
const PATIENCE: Duration = Duration::from_secs(20);

#[track_caller]
fn check_that_it_stops(mut running: Running) {
    signal(&running, "TERM");
    let started = Instant::now();
    while running.0.try_wait().unwrap().is_none() {
        assert!(started.elapsed() < PATIENCE, "the signal was ignored");
        sleep(20 * MS);
    }
    assert!(running.0.wait().unwrap().success());
}

/// Makes the statements that fire `trigger` sleep for an hour.
fn hold_up(db: &TestDatabase, trigger: &str) {
    let returns = if trigger.contains("EVENT") { "event_trigger" } else { "trigger" };
    db.psql(&format!(
        "CREATE FUNCTION nap() RETURNS {returns} LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3600); END';
         {trigger} EXECUTE FUNCTION nap()"
    ));
}

fn sleepers(db: &TestDatabase) -> String {
    db.psql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
}

fn check(trigger: &str, flags: &str) -> TestDatabase {
    let project = Project::new();
    let db = TestDatabase::postgres();
    let node = MockNode::start();
    (1..=4).for_each(|slot| node.produce(slot, swaps(slot, slot)));
    project.ok(&index(&node, &db.target(), "--from-slot 1 --to-slot 2"));
    hold_up(&db, trigger);
    let mut running = start(&project, &index(&node, &db.target(), flags));
    eventually(&mut running, || sleepers(&db) == "1");
    check_that_it_stops(running);
    db
}

#[test]
#[ignore = "needs PostgreSQL"]
fn while_postgres_opens() {
    check("CREATE TRIGGER nap BEFORE INSERT ON carbon_claims", "--to-slot 4");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn while_postgres_builds_an_index_at_the_end_or_at_the_tip() {
    let trigger = "CREATE EVENT TRIGGER nap ON ddl_command_start WHEN TAG IN ('CREATE INDEX')";
    for end in ["--to-slot=4", "--from-slot=1"] {
        let db = check(trigger, &format!("--index sample_dex_ix_swap(pool) {end}"));
        // The server has stopped too, so it holds no lock against the next run.
        let started = Instant::now();
        while sleepers(&db) != "0" {
            assert!(started.elapsed() < PATIENCE);
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn while_postgres_prunes() {
    check("CREATE TRIGGER nap BEFORE DELETE ON carbon_coverage", "--to-slot 2 --keep-days 1");
}
