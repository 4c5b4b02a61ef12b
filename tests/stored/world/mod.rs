//! The stored form of a world.

mod damage;
mod exercise;
mod prop;
mod samples;
