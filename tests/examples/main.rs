//! Runs the examples' own code, and asserts the numbers that their documentation gives.

#![cfg(all(feature = "rayon", feature = "serde", not(loom)))]

/// Each example as a module.
#[path = "../../examples"]
#[expect(dead_code, reason = "no test calls an example's `main`")]
mod examples {
    #[path = "bullet_hell/main.rs"]
    pub(crate) mod bullet_hell;
    pub(crate) mod bullets;
    pub(crate) mod fixed_pool;
    pub(crate) mod growing_pool;
    pub(crate) mod packet_buffers;
    pub(crate) mod patrolling_enemy;
    pub(crate) mod pool_sizing;
    pub(crate) mod session_server;
    #[path = "tower_defence/main.rs"]
    pub(crate) mod tower_defence;
}

mod bullet_hell;
mod bullets;
mod packet_buffers;
mod session_server;
mod tower_defence;
mod unity;
