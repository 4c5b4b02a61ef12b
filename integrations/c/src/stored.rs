//! A snapshot as bytes.
//!
//! Version 1 is [`MAGIC`]; then three MessagePack values: the version, the size of an object, and the core's
//! stored form with structs as arrays and nil for each object; and then the objects' bytes, in that order.
//! The core's form has a version of its own.

use std::ffi::{c_char, c_void};
use std::io::{self, Write};
use std::ptr;

use bandolier::Error;
use bandolier::untyped::Snapshot;
use serde::{Deserialize, Serialize};

use crate::boundary::{Out, array, ensure, guard, required};
use crate::snapshot::bandolier_snapshot;
use crate::status::*;

/// cbindgen:ignore
const MAGIC: &[u8] = b"bandolier";
/// cbindgen:ignore
const VERSION: u32 = 1;

/// A buffer of the caller's, which may be uninitialised. It counts what does not fit.
struct Buffer {
    start: *mut u8,
    capacity: usize,
    len: usize,
}

impl Buffer {
    /// # Safety
    ///
    /// `start` is null, or valid for writes of `capacity` bytes for as long as the result exists.
    unsafe fn new(start: *mut u8, capacity: usize) -> Self {
        let capacity = if start.is_null() { 0 } else { capacity };
        Self {
            start,
            capacity,
            len: 0,
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        if let fitting @ 1.. = bytes.len().min(self.capacity.saturating_sub(self.len)) {
            // SAFETY: that many bytes from `len` on are within `capacity`.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.start.add(self.len), fitting) };
        }
        self.len += bytes.len();
    }
}

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn encode(snapshot: &Snapshot, out: &mut Buffer) -> Result<(), rmp_serde::encode::Error> {
    out.push(MAGIC);
    let values = &mut rmp_serde::Serializer::new(&mut *out);
    VERSION.serialize(&mut *values)?;
    snapshot.object_size().serialize(&mut *values)?;
    snapshot.serialize(values)?;
    out.push(snapshot.bytes());
    Ok(())
}

/// Checks everything. It gives `None` if there is no memory for the snapshot.
fn decode(bytes: &[u8]) -> Result<Option<Snapshot>, Box<dyn std::error::Error>> {
    let rest = (bytes.strip_prefix(MAGIC)).ok_or("it does not start as a snapshot does")?;
    let mut values = rmp_serde::Deserializer::new(rest);
    // The form is shallow, and skipping a deep value that it does not know would recurse.
    values.set_max_depth(16);
    let version = u32::deserialize(&mut values)?;
    if version != VERSION {
        return Err(
            format!("its format is version {version}, and this library reads {VERSION}").into(),
        );
    }
    let size = usize::deserialize(&mut values)?;
    let rest = bandolier::Snapshot::deserialize(&mut values)?;
    let (count, objects) = (Snapshot::objects_in(&rest), values.into_inner());
    match Snapshot::from_parts(rest, size, objects) {
        Err(Error::OutOfMemory) => Ok(None),
        Err(_) => {
            let found = objects.len();
            Err(format!("it has {found} bytes for {count} objects of {size} bytes each").into())
        }
        Ok(snapshot) => Ok(Some(snapshot)),
    }
}

/// Writes a snapshot as bytes, which every later version of the library reads on any platform. The
/// objects in them are as they were in memory.
///
/// It sets `*size` to their number, and if that is over `capacity` gives `BANDOLIER_NO_ROOM`. So a first
/// call with a `capacity` of 0 asks for the size. Out of memory, it aborts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_snapshot_write(
    snapshot: *const bandolier_snapshot,
    bytes: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> bandolier_status {
    // SAFETY: the contract.
    guard(|| unsafe {
        let (snapshot, size) = (required(snapshot)?.as_ref(), Out::required(size)?);
        ensure(capacity == 0 || !bytes.is_null(), BANDOLIER_NULL_POINTER)?;
        let snapshot = snapshot.whole()?;
        let mut buffer = Buffer::new(bytes.cast(), capacity);
        encode(snapshot, &mut buffer).map_err(|_| BANDOLIER_EMPTY_SNAPSHOT)?;
        size.set(buffer.len);
        ensure(buffer.len <= capacity, BANDOLIER_NO_ROOM)
    })
}

/// Makes `snapshot` what `bandolier_snapshot_write` has written. Any bytes are safe, though those of the
/// objects cannot be checked. A failure leaves the snapshot as it was. Out of memory, it may abort.
///
/// With `BANDOLIER_BAD_SNAPSHOT` it names the cause in `why`, which is optional: a string in UTF-8, cut to
/// `why_capacity` bytes with its terminator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bandolier_snapshot_read(
    snapshot: *mut bandolier_snapshot,
    bytes: *const c_void,
    size: usize,
    why: *mut c_char,
    why_capacity: usize,
) -> bandolier_status {
    // SAFETY: the contract, by which nobody else is using the snapshot.
    guard(|| unsafe {
        let snapshot = required(snapshot)?.as_mut();
        let read = decode(array(bytes.cast(), size)?).map_err(|cause| {
            let (cause, mut why) = (cause.to_string(), Buffer::new(why.cast(), why_capacity));
            why.push(
                &cause.as_bytes()[..cause.floor_char_boundary(why_capacity.saturating_sub(1))],
            );
            why.push(b"\0");
            BANDOLIER_BAD_SNAPSHOT
        })?;
        snapshot.saved = read.ok_or(BANDOLIER_OUT_OF_MEMORY)?;
        Ok(())
    })
}
