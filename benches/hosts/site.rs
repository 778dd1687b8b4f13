//! The hosts that every side works on, one side after the other.

use std::time::Duration;

use serde_json::{Map, json};

use crate::support::{Flavour, Server, World};

pub struct Site {
    hosts: Vec<Server>,
    pub playbook: &'static str,
}

impl Site {
    pub fn boot(world: &World, hosts: usize, delay: Duration) -> Self {
        Self {
            hosts: (0..hosts).map(|_| Server::boot_behind(world, Flavour::Plain, delay)).collect(),
            playbook: "site.yml",
        }
    }

    pub fn tenfold(self) -> Self {
        Self { playbook: "tenfold.yml", ..self }
    }

    pub fn inventory(&self) -> String {
        let hosts = self.hosts.iter().enumerate().map(|(at, host)| (format!("web{at}"), host.variables("deploy")));
        json!({"all": {"hosts": Map::from_iter(hosts)}}).to_string()
    }

    pub fn cpu(&self) -> Duration {
        self.hosts.iter().map(|host| host.cpu()).sum()
    }

    #[track_caller]
    pub fn assert_applied(&self, is_applied: bool) {
        for sign in ["command -v tree", "grep ^app /etc/passwd", "ls /srv/app*/etc/key", "grep BEGIN /etc/motd"] {
            assert!(self.hosts.iter().all(|host| host.holds(sign) == is_applied), "{sign}");
        }
    }
}
