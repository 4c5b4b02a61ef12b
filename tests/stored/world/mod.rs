//! The stored form of a world.

mod damage;
mod exercise;
mod formats;
mod prop;
mod samples;
mod size;
