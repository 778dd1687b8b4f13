//! Lifecycles through a proxy that injects faults, judged by the promises of `docs/explanation/guarantees.md`.
//!
//! `scenarios`, `outages` and `jobs` play a user in a `trial`. Each `replica` of the provider talks through a `proxy`,
//! which injects the `faults` and tells the `promises` what it sees. `matrix` makes the cases.

#![allow(dead_code, reason = "the whole matrix, its controls and the sample in tests/system each take a part")]

mod api_server;
mod exec;
mod faults;
mod jobs;
pub mod matrix;
mod outages;
mod outside;
pub mod promises;
mod proxy;
mod replica;
mod scenarios;
mod scene;
mod trial;
mod watches;
mod writes;
