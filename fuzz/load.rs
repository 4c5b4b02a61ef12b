//! Any bytes are an error, or a snapshot that every kind of pool can be built from.

#![no_main]

#[path = "../tests/stored/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(saved) = rmp_serde::from_slice(bytes) {
        exercise::exercise(&saved);
    }
});
