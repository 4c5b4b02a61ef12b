//! Any bytes are an error, or a saved world that can be played.

#![no_main]

#[path = "../tests/stored/world/exercise.rs"]
mod exercise;
#[path = "../tests/stored/world/prop.rs"]
mod prop;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(saved) = rmp_serde::from_slice(bytes) {
        exercise::exercise(&saved);
    }
});
