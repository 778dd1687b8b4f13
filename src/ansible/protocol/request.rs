//! What Python is asked to run: the twin of `request.py`, which explains the fields.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::ansible::run::ByHost;
use crate::ansible::selection::Selected;
use crate::managed::resource::Mark;

#[derive(Serialize)]
pub(in crate::ansible) struct Request {
    pub version: u32,
    pub playbooks: Vec<PathBuf>,
    pub main_playbooks: Vec<PathBuf>,
    pub inventories: Vec<Inventory>,
    pub live_inventories: Option<Vec<Inventory>>,
    pub public_inventory: Option<String>,
    pub listing: Option<Listing>,
    pub var_files: Vec<VarFile>,
    pub selections: Vec<Selected>,
    pub verbosity: u8,
    pub credentials: Vec<String>,
    pub ssh_keys: Vec<PathBuf>,
    pub repository: Option<PathBuf>,
    pub roles_paths: Vec<PathBuf>,
    pub collections_paths: Vec<PathBuf>,
    pub ansible_home: Option<PathBuf>,
    pub check: bool,
    pub is_plan: bool,
    pub is_observation: bool,
    pub plain_state: bool,
    pub probes: Vec<String>,
    pub own_files: BTreeMap<String, Vec<String>>,
    pub records: bool,
    pub is_in_doubt: bool,
    pub look: Option<Box<RawValue>>,
    pub claimed: Option<Vec<(Vec<String>, Vec<Mark>)>>,
    pub applied_tasks: Vec<String>,
    pub skip_hosts: Vec<String>,
    pub reached_hosts: Vec<String>,
    pub aim: Aim,
    pub passwords: Passwords,
}

impl Request {
    /// Whether the run is meant to change anything.
    pub fn acts(&self) -> bool {
        !self.check && !self.is_observation
    }
}

#[derive(Serialize)]
pub(in crate::ansible) struct Inventory {
    pub path: PathBuf,
    pub parts: Vec<(String, usize)>,
}

#[derive(Serialize)]
pub(in crate::ansible) struct Listing {
    pub path: PathBuf,
    pub is_replayed: bool,
}

#[derive(Serialize)]
pub(in crate::ansible) struct VarFile {
    pub path: PathBuf,
    pub field: String,
    pub is_secret: bool,
}

#[derive(Serialize)]
pub(in crate::ansible) struct Aim {
    pub machines: ByHost,
    pub accepted: Vec<String>,
    pub is_deletion: bool,
    pub applied_hosts: Option<Vec<String>>,
    pub has_all_machines: bool,
    pub salt: Option<String>,
}

#[derive(Serialize)]
pub(in crate::ansible) struct Passwords {
    pub folder: PathBuf,
    pub files: BTreeMap<String, String>,
    pub seed: Option<String>,
}
