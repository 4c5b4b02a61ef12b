use crate::examples::session_server::play;

#[tokio::test(start_paused = true)]
async fn nobody_is_refused_while_one_expired_session_is_held() {
    let report = play().await.unwrap();
    assert_eq!(
        (report.served, &*report.slow_reply),
        (5_000, "reply 1 to ada")
    );
    let (sessions, buffers) = (report.sessions, report.buffers);
    assert_eq!(
        (sessions.capacity, sessions.live, sessions.exhausted),
        (26, 0, 0)
    );
    assert_eq!(
        (buffers.capacity, buffers.idle, buffers.exhausted),
        (4, 4, 0)
    );
}
