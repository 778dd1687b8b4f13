//! A throwaway host, and what is really on it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Flavour, Server, Snapshot, World, eventually, merged};

/// A blocked deletion looks again, and for a moment has processes and files on the host. So does a finished `async`.
const SETTLING: Duration = Duration::from_secs(30);

pub struct Host {
    pub server: Server,
    before: Snapshot,
}

impl Host {
    /// `given` prepares it, with the functions of `given.sh`.
    pub fn boot(world: &World, flavour: Flavour, given: &str) -> Self {
        let server = Server::boot(world, flavour);
        server.run(&[include_str!("../ordinary/given.sh"), include_str!("given.sh"), given].join("\n"));
        Self { before: server.snapshot(), server }
    }

    /// Its variables in an inventory, with pipelining.
    pub fn login(&self, user: &str) -> Value {
        merged(self.server.variables(user), json!({"ansible_pipelining": true}))
    }

    pub fn residue(&self) -> BTreeSet<String> {
        self.server.residue(&self.before)
    }

    /// Asserts that these things are on it, and nothing else that was not there at first.
    #[track_caller]
    pub fn has_only(&self, things: &[&str]) {
        let (start, expected) = (Instant::now(), things.iter().map(|thing| thing.to_string()).collect());
        let found = eventually("the host settles", || {
            Some(self.residue()).filter(|found| *found == expected || start.elapsed() > SETTLING)
        });
        assert_eq!(found, expected, "what is really on the host");
    }
}

/// `forProvider` with these hosts, each with its variables.
pub fn inventory(hosts: Value) -> Value {
    json!({"inventoryInline": json!({"all": {"hosts": hosts}}).to_string()})
}
