//! Retries, pacing, failover and limits.

use std::{iter::repeat_n, time::Duration};

use carbon_rpc::{Endpoints, Retry, Rpc, RpcError};
use carbon_test_utils::{Fault, MockNode, Request};
use solana_commitment_config::CommitmentConfig;

use crate::{MS, endpoints, node_of, rpc};

async fn tip(rpc: &Rpc) -> Result<u64, RpcError> {
    rpc.slot(CommitmentConfig::finalized()).await
}

pub(crate) fn gaps(requests: &[Request]) -> Vec<Duration> {
    requests.windows(2).map(|pair| pair[1].received - pair[0].received).collect()
}

#[test]
fn waits_grow_to_a_cap_with_jitter() {
    let retry = Retry::new(9, 100 * MS, 1_000 * MS);
    for (number, full) in [(0, 100), (1, 200), (3, 800), (4, 1_000), (u32::MAX, 1_000)] {
        let waits: Vec<_> = (0..20).map(|_| retry.delay(number)).collect();
        assert!(
            waits.iter().all(|wait| (full * MS * 3 / 4..=full * MS).contains(wait)),
            "{waits:?}"
        );
        assert!(waits.iter().any(|wait| *wait != waits[0]));
    }
}

#[tokio::test]
async fn a_server_that_fails_at_once_is_given_more_time_each_time() {
    let node = node_of([5], 0);
    node.fail("getSlot", repeat_n(Fault::Status(502), 4));
    let rpc = Rpc::new(endpoints(&node).retry(Retry::new(4, 8 * MS, 1_000 * MS))).unwrap();
    assert_eq!(tip(&rpc).await, Ok(5));
    let gaps = gaps(&node.requests("getSlot"));
    assert!(
        gaps.len() == 4 && gaps.iter().zip([6, 12, 24, 48]).all(|(gap, least)| *gap >= least * MS),
        "{gaps:?}"
    );
}

#[tokio::test]
async fn each_class_of_error_gets_its_own_number_of_tries() {
    for (fault, tries, cause) in [
        (Fault::Status(401), 1, "HTTP 401; check the key"),
        (Fault::Status(301), 1, "HTTP 301; check the URL"),
        (Fault::Error(-32015), 1, "(-32015)"),
        (Fault::Error(-32603), 5, "(-32603)"),
        (Fault::Error(-32005), 15, "for the key *** (-32005)"),
        (Fault::Status(500), 15, "HTTP 500"),
        (Fault::Null, 15, "null"),
        (Fault::Cut, 15, "unreadable"),
    ] {
        let node = MockNode::start();
        node.fail("getSlot", repeat_n(fault, 99));
        let error = tip(&rpc(&node)).await.unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains(MockNode::KEY), "{error}");
        assert_eq!(node.requests("getSlot").len(), tries, "{fault:?}");
    }
}

#[tokio::test]
async fn throttling_slows_every_request_and_is_no_failure() {
    let node = node_of([5], 0);
    node.fail("getSlot", [Fault::Throttle(1_000 * MS), Fault::Status(429), Fault::Status(429)]);
    let rpc = Rpc::new(endpoints(&node).retry(Retry::new(0, MS, MS))).unwrap();
    for _ in 0..4 {
        assert_eq!(tip(&rpc).await, Ok(5));
    }
    let gaps = gaps(&node.requests("getSlot"));
    // Three 429s leave 40 ms between requests, which recovers only slowly.
    assert!(gaps[0] >= 1_000 * MS && gaps[2..].iter().sum::<Duration>() >= 140 * MS, "{gaps:?}");
}

#[tokio::test]
async fn a_set_rate_is_kept() {
    let (node, started) = (node_of([5], 0), std::time::Instant::now());
    let rpc = Rpc::new(endpoints(&node).requests_per_second(20.try_into().unwrap())).unwrap();
    assert_eq!(tokio::try_join!(tip(&rpc), tip(&rpc), tip(&rpc)), Ok((5, 5, 5)));
    assert!(node.requests("getSlot")[2].received - started >= 100 * MS);
}

#[tokio::test]
async fn a_silent_server_times_out_and_is_asked_again() {
    let node = node_of([5], 0);
    node.fail("getSlot", [Fault::Stall]);
    assert_eq!(tip(&Rpc::new(endpoints(&node).timeout(200 * MS)).unwrap()).await, Ok(5));
}

#[tokio::test]
async fn headers_are_sent_and_gzip_is_read() {
    let node = node_of([5], 0);
    node.compress();
    assert_eq!(tip(&Rpc::new(endpoints(&node).header("x-token", "abc")).unwrap()).await, Ok(5));
    let headers = &node.requests("getSlot")[0].headers;
    let has = |start| headers.iter().any(|it| it.starts_with(start));
    assert!(has("x-token: abc") && has("accept-encoding: gzip"), "{headers:?}");
}

#[tokio::test]
async fn a_reply_over_the_cap_is_refused_at_once() {
    let node = node_of([5], 0);
    let error = tip(&Rpc::new(endpoints(&node).max_reply_bytes(10)).unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("over the limit of 10 bytes"), "{error}");
    assert_eq!(node.requests("getSlot").len(), 1);
}

#[tokio::test]
async fn the_endpoint_that_answered_is_asked_first_from_then_on() {
    let (first, second) = (node_of([5], 0), node_of([6], 0));
    first.fail("getSlot", [Fault::Status(503)]);
    let rpc = Rpc::new(endpoints(&first).fallback(second.url())).unwrap();
    assert_eq!((tip(&rpc).await, tip(&rpc).await), (Ok(6), Ok(6)));
    second.fail("getSlot", [Fault::Status(403)]);
    assert_eq!(tip(&rpc).await, Ok(5));
}

#[test]
fn no_key_shows_in_debug_text_or_in_the_refusal_of_a_url() {
    let shown = format!(
        "{:?}",
        Rpc::new(
            Endpoints::new("http://u:hunter22@127.0.0.1/hunter22?k=hunter22")
                .header("a", "hunter22")
        )
    );
    let refused = Rpc::new("ftp://127.0.0.1/hunter22").unwrap_err().to_string();
    assert!(shown.starts_with("Ok") && refused.contains("http://"));
    assert!(!shown.contains("hunter22") && !refused.contains("hunter22"));
}

#[tokio::test]
async fn a_fallback_gets_only_its_own_headers() {
    let (first, second) = (node_of([5], 0), node_of([6], 0));
    first.fail("getSlot", [Fault::Status(403)]);
    let both = endpoints(&first)
        .header("x-first", "1")
        .fallback(endpoints(&second).header("x-second", "2"));
    assert_eq!(tip(&Rpc::new(both).unwrap()).await, Ok(6));
    let own: Vec<_> = second
        .requests("getSlot")
        .remove(0)
        .headers
        .into_iter()
        .filter(|it| it.starts_with("x-"))
        .collect();
    assert_eq!(own, ["x-second: 2"]);
}
