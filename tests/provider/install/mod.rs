//! `finale install` and `uninstall`.

mod commands;
mod rights;

use crate::support::install::{Instance, RBAC, new_namespace};
