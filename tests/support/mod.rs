//! What the tests and benchmarks share: a real control plane, a provider process, and ways to wait for both.

#![allow(dead_code, clippy::unwrap_used, reason = "each user takes a part, and a failed set-up should panic")]

mod admission;
mod backup;
mod cluster;
mod commands;
mod debian;
mod galaxy;
mod git;
pub mod inputs;
pub mod install;
mod jobs;
mod landlock;
mod ledgers;
mod limit;
mod listener;
pub mod masking;
mod node;
mod postgres;
mod processes;
mod provider;
pub mod rehearsal;
mod rest;
mod sets;
mod sshd;
mod status;
mod things;
mod tools;
mod wait;
mod world;

#[allow(unused_imports)]
pub use self::{
    cluster::{Alone, Cluster, merged, resource},
    commands::Answer,
    debian::{Debian, Flavour, Server, Snapshot},
    galaxy::Galaxy,
    git::{Repository, write_files},
    ledgers::ledger_of,
    node::{Node, images},
    postgres::Postgres,
    processes::{Process, processes_naming},
    provider::{InProcess, ProviderProcess},
    rest::RestApi,
    sets::{Sets, everything},
    sshd::SshHost,
    things::{Backend, Thing},
    tools::{output_of, promtool},
    wait::{eventually, promptly, throughout, within},
    world::{CLUSTER_API, JOURNALLED, NAMESPACED_API, TREE, World},
};
