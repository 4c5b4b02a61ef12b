//! The jobs, each a trait for contenders and a function that turns one into a [`Trial`].
//!
//! A measured loop is always reached through a function pointer or a trait object, so it is
//! compiled in its contender's crate and is never merged with its driver.
//!
//! [`Trial`]: crate::Trial

pub mod cooldowns;
pub mod defence;
pub mod export;
pub mod frame;
pub mod get;
pub mod inputs;
pub mod iterate;
pub mod lease;
pub mod oldest;
pub mod rollback;
pub mod store;
pub mod tails;
pub mod waiting;

#[cfg(test)]
mod tests;
