//! A session server on tokio, with no sockets.
//!
//! - Sessions have no blank state, so they are inserted by value. One that is idle for too long expires.
//! - A request holds its session across an await, which keeps no other session from being reused.
//! - Replies need one of a few buffers, and wait when there is none.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bandolier::{Builder, Error, Handle, Pool, Stats};
use tokio::task::JoinSet;
use tokio::time::{interval, sleep};

const TICK: Duration = Duration::from_millis(10);
const IDLE_TIMEOUT: Duration = Duration::from_millis(100);
const MAX_SESSIONS: usize = 50;
const BUFFERS: usize = 4;

struct Session {
    user: String,
    /// A hold only reads, so what a request changes is atomic.
    requests: AtomicUsize,
}

struct Server {
    sessions: Pool<Session>,
    buffers: Pool<Vec<u8>>,
}

impl Server {
    fn new() -> Result<Arc<Self>, Error> {
        let buffers = Pool::builder(Vec::new).on_release(|buffer, _| buffer.clear());
        Ok(Arc::new(Self {
            // An expired session makes room at once, even while a request still holds it.
            sessions: Builder::by_value().max_live(MAX_SESSIONS).build()?,
            buffers: buffers.max(BUFFERS).waitable().build()?,
        }))
    }

    /// Lets idle sessions expire.
    async fn keep_time(self: Arc<Self>) {
        let mut ticks = interval(TICK);
        ticks.tick().await;
        loop {
            ticks.tick().await;
            self.sessions.advance(TICK);
        }
    }

    fn connect(&self, user: String) -> Result<Handle<Session>, Error> {
        let requests = AtomicUsize::new(0);
        Ok(self
            .sessions
            .insert_for(IDLE_TIMEOUT, Session { user, requests })?)
    }

    /// Answers after a query that takes `work`.
    async fn serve(&self, id: Handle<Session>, work: Duration) -> Result<String, Error> {
        let session = self.sessions.hold(id).ok_or(Error::Stale)?;
        self.sessions.release_after(id, IDLE_TIMEOUT);
        let mut reply = self.buffers.acquire_async().await?;
        sleep(work).await;
        let number = session.requests.fetch_add(1, Relaxed) + 1;
        reply.extend(format!("reply {number} to {}", session.user).bytes());
        Ok(String::from_utf8_lossy(&reply).into_owned())
    }
}

#[derive(Debug)]
pub(crate) struct Report {
    pub(crate) served: usize,
    pub(crate) slow_reply: String,
    pub(crate) sessions: Stats,
    pub(crate) buffers: Stats,
}

/// One slow request, while 5,000 guests come and go.
pub(crate) async fn play() -> Result<Report, Box<dyn std::error::Error>> {
    let server = Server::new()?;
    tokio::spawn(Arc::clone(&server).keep_time());
    let request = |id, work| {
        let server = Arc::clone(&server);
        async move { server.serve(id, work).await }
    };

    // This session expires in the middle of its own request, and stays readable until that is over.
    let ada = server.connect("ada".into())?;
    let slow = tokio::spawn(request(ada, Duration::from_secs(60)));

    let mut served = 0;
    for wave in 0..200 {
        let connect = |guest| server.connect(format!("guest {wave}.{guest}"));
        let guests = (0..25).map(connect).collect::<Result<Vec<_>, _>>()?;
        let replies = JoinSet::from_iter(guests.into_iter().map(|id| request(id, TICK / 10)));
        served += replies.join_all().await.into_iter().flatten().count();
        sleep(2 * IDLE_TIMEOUT).await;
    }
    Ok(Report {
        served,
        slow_reply: slow.await??,
        sessions: server.sessions.stats(),
        buffers: server.buffers.stats(),
    })
}

// With paused time, tokio skips every sleep, and the numbers are the same in each run.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let report = play().await?;
    println!(
        "served {} guests, and then: {}",
        report.served, report.slow_reply
    );
    println!(
        "sessions: {}\nbuffers:  {}",
        report.sessions, report.buffers
    );
    Ok(())
}
