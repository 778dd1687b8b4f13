//! A deletion is held, and names the thing, if and only if requested work is really left on a host.

mod cases;
mod databases;
mod ground_truth;
pub mod host;
mod machines;
mod neighbour;
mod pythons;
pub mod verdict;
