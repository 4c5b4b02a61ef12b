//! A model for each race in the pool. They are one program, so that the pool is compiled once.

#![cfg(loom)]

mod batches;
mod closing;
mod duplicate;
mod epochs;
mod exhaustion;
mod fairness;
mod growth;
mod handlers;
mod holds;
mod idle;
mod invokes;
mod lifespans;
mod limits;
mod outboxes;
mod passes;
mod pending;
mod records;
mod scales;
mod snapshots;
mod storage;
mod support;
mod threads;
mod tidying;
mod timelines;
mod trimming_timers;
mod values;
mod waiting;
mod words;
