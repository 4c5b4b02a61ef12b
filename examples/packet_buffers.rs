//! The classic use of a pool: buffers that are filled on one thread and dropped on another.
//!
//! A receiver leases a `Vec<u8>`, fills it and sends the lease down a channel. A parser reads the
//! packet and simply drops it. The buffer goes back with its capacity, so a million packets pass
//! through a few dozen allocations.

use std::sync::mpsc;
use std::thread;

use bandolier::{Error, OwnedLease, Pool, Spawner, Stats};

const MTU: usize = 1500;
const QUEUE: usize = 62;
/// A full queue, and one in the hands of each thread. A pool strands no buffer in another
/// thread's cache, so exactly this many are enough.
pub(crate) const BUFFERS: usize = QUEUE + 2;

/// It borrows nothing, so it can go through any channel to any thread.
type Packet = OwnedLease<Vec<u8>>;

#[derive(Debug)]
pub(crate) struct Report {
    pub(crate) sent_bytes: usize,
    pub(crate) parsed_bytes: usize,
    /// Packets for which a buffer had to allocate.
    pub(crate) allocations: usize,
    pub(crate) stats: Stats,
}

/// Stands in for a socket. Returns the bytes sent, and how often a buffer had to allocate.
fn receive(
    buffers: &Spawner<Vec<u8>>,
    queue: &mpsc::SyncSender<Packet>,
    packets: usize,
) -> Result<(usize, usize), Error> {
    let (mut bytes, mut allocations) = (0, 0);
    for number in 0..packets {
        let mut packet = buffers.acquire_owned()?;
        allocations += usize::from(packet.capacity() < MTU);
        packet.reserve(MTU);

        let length = 1 + number * 37 % MTU;
        packet.extend(std::iter::repeat_n(number as u8, length));
        bytes += length;
        queue.send(packet).expect("the parser outlives the queue");
    }
    Ok((bytes, allocations))
}

pub(crate) fn play(packets: usize) -> Result<Report, Error> {
    let pool = Pool::builder(Vec::new)
        .max(BUFFERS)
        // Runs on the thread that drops the lease. `clear` keeps the capacity.
        .on_release(|buffer, _| buffer.clear())
        .build()?;

    let (queue, arrivals) = mpsc::sync_channel::<Packet>(QUEUE);
    let buffers = pool.spawner();
    let receiver = thread::spawn(move || receive(&buffers, &queue, packets));

    // The parser. Each packet is dropped here, which is all that it takes to give its buffer back.
    let parsed_bytes = arrivals.into_iter().map(|packet| packet.len()).sum();

    let (sent_bytes, allocations) = receiver.join().expect("the receiver panicked")?;
    Ok(Report {
        sent_bytes,
        parsed_bytes,
        allocations,
        stats: pool.stats(),
    })
}

fn main() -> Result<(), Error> {
    let packets = 1_000_000;
    let report = play(packets)?;
    println!(
        "{packets} packets: {} bytes sent and {} parsed, with {} allocations",
        report.sent_bytes, report.parsed_bytes, report.allocations,
    );
    println!("{}", report.stats);
    Ok(())
}
