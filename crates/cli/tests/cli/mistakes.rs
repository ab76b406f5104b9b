//! Mistyped URLs, a log that cannot be written, and a user who may only read.

use std::{
    fs::{self, File, Permissions},
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
};

use carbon_test_utils::{Fault, MockNode};

use crate::{Project, stdout};

#[test]
fn a_key_in_a_misplaced_or_mistyped_url_is_not_printed() {
    let project = Project::new();
    let node = MockNode::start();
    node.fail("getSlot", [Fault::Error(-32602)]);
    let url = node.url();
    let host = url.split('/').nth(2).unwrap();
    let key = MockNode::KEY;
    let index = "index --idl sample_dex.json --source";
    for args in [
        format!("idl upgrades {} {url}", carbon_test_utils::sample::DEX),
        format!("{index} {url} {url} {url}"),
        format!("{index} {host}/{key}/"),
        format!("{index} blocks --db user:{key}@{host}/db"),
        format!("{index} blocks --from-slot {url}"),
        format!("status postgres://user:{key}/x@{host}/db"),
        format!("{index} http://user:{key}@{host}"),
    ] {
        let output = project.command(args.split(' ')).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            !output.status.success() && printed.contains("error") && !printed.contains(key),
            "{printed}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_log_that_cannot_be_written_changes_no_exit_code() {
    let project = Project::new();
    for (args, code) in [
        ("status", 1),
        ("stauts", 2),
        ("index --idl sample_dex.json --source blocks --from-slot 999", 0),
    ] {
        let full = File::create("/dev/full").unwrap();
        let output = project.command(args.split(' ')).stderr(full).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{args}");
    }
}

#[test]
fn a_user_who_may_not_write_the_file_or_its_folder_gets_its_status() {
    const NOBODY: u32 = 65_534;
    let mut project = Project::new();
    project.ok("index --idl sample_dex.json --source blocks");
    let expected = project.ok("status");
    fs::copy(&project.binary, project.path("carbon")).unwrap();
    project.binary = project.path("carbon");
    let set_mode =
        |name, mode| fs::set_permissions(project.path(name), Permissions::from_mode(mode)).unwrap();
    set_mode("carbon.db", 0o444);
    set_mode(".", 0o555);

    let mut status = project.command(["status"]);
    // Root may write anything.
    if project.path(".").metadata().unwrap().uid() == 0 {
        status.uid(NOBODY);
    }
    // A child that another test forked during the copy holds it open for a moment.
    let is_busy = |outcome: &std::io::Result<_>| {
        outcome.as_ref().is_err_and(|it| it.kind() == std::io::ErrorKind::ExecutableFileBusy)
    };
    let output = std::iter::repeat_with(|| status.output()).find(|it| !is_busy(it)).unwrap();
    set_mode(".", 0o755);
    assert_eq!(stdout(output.unwrap()), expected);
}
