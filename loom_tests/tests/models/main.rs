//! A model for each race in the pool. They are one program, so that the pool is compiled once.

#![cfg(loom)]

mod batches;
mod closing;
mod duplicate;
mod epochs;
mod exhaustion;
mod free_list;
mod growth;
mod handlers;
mod inbox;
mod invokes;
mod lifespans;
mod pending;
mod piles;
mod records;
mod support;
mod threads;
mod timelines;
mod trimming_timers;
mod words;
