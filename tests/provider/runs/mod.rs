//! Between creation and deletion: seeing, previewing, approving and stopping runs.

mod approval;
mod commands;
mod drift;
mod output;
mod retries;
mod stopping;
