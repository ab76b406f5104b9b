//! What only a server can do: lose a connection, and speak TLS.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use carbon_core::{
    interest::Interest,
    store::{Cursor, Progress, Store},
};
use carbon_store::SqlStore;
use carbon_test_utils::TestDatabase;
use tokio_postgres::NoTls;

use crate::{contract::digits, run};

/// Passes bytes on, but cuts the connection at every other commit after the two that open the store.
/// Half of the cuts come before the server has heard of the commit, and half before the client has
/// heard back.
fn cutting_proxy(url: &str) -> (String, Arc<AtomicUsize>) {
    let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
    let (listener, commits) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (url, counted) =
        (url.replace(&server, &listener.local_addr().unwrap().to_string()), Arc::clone(&commits));
    thread::spawn(move || {
        for client in listener.incoming() {
            let (mut client, mut server) = (client.unwrap(), TcpStream::connect(&server).unwrap());
            let (mut from_server, mut to_client) =
                (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || std::io::copy(&mut from_server, &mut to_client));
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                let number =
                    buffer[..length].ends_with(b"COMMIT\0").then(|| counted.fetch_add(1, Relaxed));
                let is_cut = number.is_some_and(|number| number > 0 && number % 2 == 0);
                if is_cut {
                    client.shutdown(Shutdown::Both).unwrap();
                }
                if !is_cut || number.is_some_and(|number| number % 4 != 0) {
                    server.write_all(&buffer[..length]).unwrap();
                }
            }
            let _ = server.shutdown(Shutdown::Write);
        }
    });
    (url, commits)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_connection_is_lost_is_applied_once_whether_or_not_it_got_through() {
    let db = TestDatabase::postgres();
    let (url, commits) = cutting_proxy(&db.target());
    let chain = [(1, 0, 1), (2, 1, 1), (3, 2, 1), (4, 2, 1), (5, 4, 1), (6, 4, 1), (7, 6, 7)];
    run(digits(&url, &chain, true).0).await.unwrap();
    assert_eq!(db.psql("SELECT value FROM digits"), "12467");
    assert!(commits.load(Relaxed) >= 12);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn tls_is_used_and_verified_as_sslmode_says_and_no_message_holds_the_password() {
    let db = TestDatabase::postgres();
    let connect = |options: &str| {
        SqlStore::new(format!("{}?{options}", db.target())).cursors().map_err(|it| it.to_string())
    };
    assert!(connect("sslmode=require").unwrap_err().contains("TLS"));

    let script = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout server.key -out server.crt \
        && chown --reference=. server.* && echo 'ssl = on' >> postgresql.auto.conf \
        && echo 'hostssl all all 127.0.0.1/32 trust' > pg_hba.conf";
    assert!(
        Command::new("sh")
            .args(["-c", script])
            .current_dir(db.data())
            .output()
            .unwrap()
            .status
            .success()
    );
    db.crash();
    let verified =
        format!("sslmode=verify-full&sslrootcert={}", db.data().join("server.crt").display());
    for options in ["", "sslmode=require", &verified] {
        assert_eq!(connect(options), Ok(Vec::new()), "{options}");
    }
    for (options, cause) in [
        ("sslmode=disable", "no encryption"),
        ("sslmode=verify-full", "certificate"),
        ("password=test-password&x=y", "malformed"),
    ] {
        let error = connect(options).unwrap_err();
        assert!(
            error.contains(cause)
                && error.contains("127.0.0.1")
                && !error.contains(TestDatabase::PASSWORD),
            "{error}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_has_gone_back_in_time_fails_the_next_commit() {
    let db = TestDatabase::postgres();
    let mut store = SqlStore::new(db.target());
    store.open(None).await.unwrap();
    store.commit(&Progress::default()).await.unwrap();
    db.psql("DELETE FROM carbon_commits");
    db.crash();
    let error = store.commit(&Progress::default()).await.unwrap_err().to_string();
    assert!(error.contains("lost some of this run's commits"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_writer_frozen_in_mid_commit_does_not_hold_up_its_successor() {
    let (db, cursor) = (TestDatabase::postgres(), Cursor::new("main", &Interest::all()));
    SqlStore::new(db.target()).open(Some(&cursor)).await.unwrap();
    let (frozen, connection) = tokio_postgres::connect(&db.target(), NoTls).await.unwrap();
    tokio::spawn(connection);
    frozen.batch_execute("BEGIN; UPDATE carbon_cursors SET root_slot = 99").await.unwrap();

    let mut successor = SqlStore::new(db.target());
    let opened = tokio::time::timeout(Duration::from_secs(60), successor.open(Some(&cursor))).await;
    assert_eq!(opened.unwrap().unwrap().tip(), None);
    assert!(frozen.batch_execute("COMMIT").await.is_err());
}

#[test]
fn a_connection_string_in_another_form_is_refused_unseen() {
    for target in [
        "host=127.0.0.1 password=hunter22",
        "postgres:/me:hunter22@127.0.0.1/db",
        "me:hunter22@127.0.0.1/db",
    ] {
        let error = SqlStore::new(target).cursors().unwrap_err().to_string();
        assert!(error.contains("postgres:// URL") && !error.contains("hunter22"), "{error}");
    }
}
