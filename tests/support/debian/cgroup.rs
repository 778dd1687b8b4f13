//! A cgroup for one systemd, below that of the tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::super::{eventually, output_of};

pub struct Cgroup(PathBuf);

impl Cgroup {
    pub fn new() -> Self {
        let mount = output_of(Command::new("findmnt").args(["-t", "cgroup2", "-fno", "TARGET"]));
        let own = fs::read_to_string("/proc/self/cgroup").unwrap();
        let own = own.lines().find_map(|line| line.strip_prefix("0::/")).unwrap();
        let path = Path::new(mount.trim()).join(own).join(format!("finale-{}", uuid::Uuid::new_v4()));
        fs::create_dir(&path).expect("systemd needs a version 2 cgroup that can be written to");
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let events = self.0.join("cgroup.events");
        eventually("its processes have ended", || fs::read_to_string(&events).unwrap().contains("populated 0"));
        output_of(Command::new("find").arg(&self.0).args(["-type", "d", "-delete"]));
    }
}
