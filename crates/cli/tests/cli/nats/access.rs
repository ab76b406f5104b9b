//! Logging in to NATS, and TLS.

use std::process::Command;

use carbon_test_utils::TestNats;

use super::node_up_to;
use crate::{Project, stdout};

const SECRET: &str = "s3cr3t";

/// The outcome of publishing one block, with all that it logs.
fn publish(project: &Project, flags: &str) -> Result<(), String> {
    let node = node_up_to(1);
    let args = format!("publish --source {} --from-slot 1 --to-slot 1 --queue {flags}", node.url());
    let output = project.command(args.split(' ')).env("RUST_LOG", "trace").output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(!said.contains(SECRET), "{said}");
    if output.status.success() { Ok(()) } else { Err(said.lines().last().unwrap().into()) }
}

#[test]
#[ignore = "needs NATS"]
fn passwords_and_tokens_go_in_the_url_and_are_never_shown() {
    let project = Project::new();
    let logins = [
        (format!("user: me, password: \"{SECRET}@/\""), format!("me:{SECRET}%40%2F")),
        (format!("token: {SECRET}"), SECRET.into()),
    ];
    for (setting, login) in logins {
        let nats = TestNats::start(1, &format!("authorization {{ {setting} }}"));
        let with = |login: &str| nats.url().replace("//", &format!("//{login}@"));
        assert_eq!(publish(&project, &with(&login)), Ok(()));
        assert!(
            publish(&project, &with(&format!("{login}x")))
                .unwrap_err()
                .contains("authorization violation")
        );
        assert!(
            publish(&project, &with(&format!("me:{SECRET}/")))
                .unwrap_err()
                .contains("percent-encoded")
        );
    }
}

#[test]
#[ignore = "needs NATS"]
fn an_nkey_logs_in_and_a_missing_creds_file_is_named() {
    let (project, key) = (Project::new(), nkeys::KeyPair::new_user());
    let nats = TestNats::start(
        1,
        &format!("authorization {{ users: [{{ nkey: {} }}] }}", key.public_key()),
    );
    assert_eq!(
        publish(&project, &format!("{} --nats-nkey {}", nats.url(), key.seed().unwrap())),
        Ok(())
    );
    assert!(publish(&project, &nats.url()).unwrap_err().contains("authorization violation"));
    assert!(
        publish(&project, &format!("{} --nats-creds none.creds", nats.url()))
            .unwrap_err()
            .contains("none.creds")
    );
}

#[test]
#[ignore = "needs NATS"]
fn tls_checks_both_sides() {
    let project = Project::new();
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    for (name, extra) in [("ca", "-batch"), ("server", signed), ("client", signed)] {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {extra}"
        );
        stdout(
            Command::new("openssl")
                .args(args.split(' '))
                .current_dir(project.path(""))
                .output()
                .unwrap(),
        );
    }
    let [ca, certificate, key] = ["ca.pem", "server.pem", "server.key"].map(|it| project.path(it));
    let nats = TestNats::start(
        1,
        &format!(
            "tls {{ ca_file: {ca:?}, cert_file: {certificate:?}, key_file: {key:?}, verify: true }}"
        ),
    );
    let (url, own) =
        (nats.url().replace("nats:", "tls:"), "--nats-cert client.pem --nats-key client.key");
    assert_eq!(publish(&project, &format!("{url} --nats-ca ca.pem {own}")), Ok(()));
    assert!(publish(&project, &format!("{url} {own}")).unwrap_err().contains("certificate"));
    assert!(
        publish(&project, &format!("{url} --nats-ca ca.pem"))
            .unwrap_err()
            .contains("cannot connect")
    );

    let plain = TestNats::start(1, "");
    assert!(publish(&project, &plain.url().replace("nats:", "tls:")).unwrap_err().contains("TLS"));
}
