use futures_util::{StreamExt, TryStreamExt, future};
use interlog_core::{
    Data, EndReason, Origin, Reason, SessionClosed, TailItem, TailRequest, WatchFrame, WatchRequest,
};
use interlog_tests::Server;

use super::relay::Relay;
use super::*;

#[tokio::test]
async fn an_append_whose_reply_is_lost_is_stored_once() {
    let server = Server::start();
    let relay = Relay::to(server.url(), usize::MAX).await;
    let (client, direct) = (patient(&relay.url), server.client());
    client.record("s", text("m", "a")).await.unwrap();
    relay.mute();
    let cut = async {
        stored(&direct, "s", 2).await;
        relay.cut();
    };
    let (result, ()) = tokio::join!(client.record("s", text("m", "b")), cut);
    assert_eq!(result.map(|result| (result.seq, result.duplicate)), Ok((2, true)));
    assert_eq!(direct.view("s", None).await.unwrap().last_seq, 2);
}

#[tokio::test]
async fn giving_up_says_whether_the_events_may_be_stored() {
    let mut server = Server::start();
    let relay = Relay::to(server.url(), usize::MAX).await;
    let impatient = |url: &str| Client::builder(url).retry_time(Duration::ZERO).build().unwrap();
    let (client, direct) = (impatient(&relay.url), server.client());
    client.record("s", text("m", "a")).await.unwrap();
    relay.mute();
    let cut = async {
        stored(&direct, "s", 2).await;
        relay.cut();
    };
    let (result, ()) = tokio::join!(client.record("s", text("m", "b")), cut);
    assert_eq!(result.unwrap_err().reason, Reason::OutcomeUnknown);

    server.kill();
    let client = impatient(server.url());
    assert_eq!(client.record("s", text("m", "c")).await.unwrap_err().reason, Reason::Unavailable);
    let appender = client.appender();
    assert_eq!(
        appender.send(batch("s", [text("m", "d")])).await.await.unwrap_err().reason,
        Reason::Unavailable
    );
    server.restart();
    assert!(
        appender.send(batch("s", [text("m", "e")])).await.await.is_err(),
        "it would be stored behind a gap"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_appender_keeps_its_order_through_lost_replies_and_a_crash() {
    let mut server = Server::start();
    let relay = Relay::to(server.url(), 2_000).await;
    let direct = server.client();
    for (session, client) in [("cut", patient(&relay.url)), ("crashed", direct.clone())] {
        let (appender, mut acks) = (client.appender(), Vec::new());
        for n in 0..600 {
            acks.push(appender.send(batch(session, [text("m", n)])).await);
            if session == "crashed" && n == 300 {
                stored(&direct, session, 1).await;
                server.restart();
            }
        }
        drop(appender);
        let replies = future::try_join_all(acks).await.unwrap();
        assert!(replies.iter().map(|reply| reply.results[0].seq).eq(1..=600));
        let events: Vec<_> =
            direct.events(session, 0).map_ok(|event| event.data).try_collect().await.unwrap();
        assert!(events.into_iter().eq((0..600).map(|n| Data::from(text("m", n)))));
    }
    assert_eq!(relay.connections(), 2);
}

#[tokio::test]
async fn an_appenders_refusal_concerns_its_batch_alone() {
    let server = Server::start();
    let appender = server.client().appender();
    let stale = AppendRequest { turn: Some(9), ..batch("s", [text("m", "b")]) };
    let huge = batch("s", [text("m", "x".repeat(40 << 20))]);
    let mut acks = Vec::new();
    for batch in [batch("s", [text("m", "a")]), stale, huge, batch("s", [text("m", "c")])] {
        acks.push(appender.send(batch).await);
    }
    let outcomes = future::join_all(acks)
        .await
        .into_iter()
        .map(|ack| ack.map(|ok| ok.last_seq).map_err(|error| error.reason));
    assert_eq!(outcomes.collect::<Vec<_>>(), [Ok(1), Err(Reason::StaleTurn), Err(Reason::TooLarge), Ok(2)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn streams_resume_across_restarts_with_no_gap_or_repeat() {
    let mut server = Server::start();
    let client = server.client();
    let mut watch = client.watch(WatchRequest { session: "s".into(), after_seq: Some(0) });
    let mut tail = client.tail(TailRequest { from: Some(Origin::Now), ..TailRequest::default() });
    let mut live = client.live_view("s");
    assert_eq!(watch.try_next().await.unwrap(), Some(WatchFrame::CaughtUp { seq: 0 }));
    tail.try_next().await.unwrap();
    live.changed().await.unwrap();
    for crash in [false, true] {
        client.append(batch("s", [text("m", "a"), text("m", "b")])).await.unwrap();
        if !crash {
            server.terminate();
        }
        server.restart();
    }
    client.record("s", SessionClosed::default()).await.unwrap();

    let mut frames: Vec<_> = watch.try_collect().await.unwrap();
    frames.retain(|frame| !matches!(frame, WatchFrame::Heartbeat { .. }));
    assert_eq!(frames.pop(), Some(WatchFrame::End { reason: EndReason::Closed }));
    assert!(frames.iter().map(WatchFrame::resume_point).eq((1..=5).map(Some)));
    let seqs = tail.try_filter_map(|frame| {
        future::ok(if let TailItem::Event(event) = frame.item { Some(event.seq) } else { None })
    });
    assert_eq!(seqs.take(5).try_collect::<Vec<_>>().await.unwrap(), [1, 2, 3, 4, 5]);
    while live.changed().await.unwrap().is_some() {}
    assert_eq!(live.view(), &client.view("s", None).await.unwrap());
}

#[tokio::test]
async fn a_snapshot_that_breaks_off_starts_again() {
    let server = Server::start();
    let direct = server.client();
    direct.append(batch("s", (0..6).map(|n| text(n, "x".repeat(1 << 20))))).await.unwrap();
    let relay = Relay::to(server.url(), 3 << 20).await;
    let mut live = patient(&relay.url).live_view("s");
    let first = live.changed().await.unwrap().unwrap();
    assert!(first == &direct.view("s", None).await.unwrap() && first.parts.len() == 6);
    assert_eq!(relay.connections(), 2);
}
