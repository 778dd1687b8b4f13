//! `finale install` and `uninstall`, and the chart that does the same.

mod chart;
mod commands;
mod rights;

use crate::support::install::{Instance, RBAC, new_namespace};

const NO_CLUSTER: &str = "/nonexistent/kubeconfig";
