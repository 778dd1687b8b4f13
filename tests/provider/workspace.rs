//! `examples/workspace`: a workspace that is adopted read-only, and a rule group that refers to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::World;

const MANIFESTS: &str = include_str!("../../examples/workspace/workspace.yaml");

struct Service {
    child: Child,
    url: String,
}

impl Service {
    fn start(world: &World) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/workspace/service.py");
        let mut python = Command::new("python3");
        python.env("PATH", world.sandbox().path()).args([script, "0"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = python.spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url }
    }

    fn workspace(&self) -> Value {
        let mut connection = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        connection.write_all(b"GET /workspaces/production HTTP/1.0\r\n\r\n").unwrap();
        let mut answer = String::new();
        connection.read_to_string(&mut answer).unwrap();
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn the_rule_group_goes_and_the_workspace_stays_in_either_order() {
    let world = World::new();
    let (service, _provider) = (Service::start(&world), world.start(&[]));
    let manifests: Vec<Value> =
        serde_saphyr::from_multiple(&MANIFESTS.replace("http://127.0.0.1:8642", &service.url)).unwrap();
    for order in [[0, 1], [1, 0]] {
        let objects: Vec<_> = manifests.iter().map(|manifest| world.ready(world.create(manifest.clone()))).collect();
        let id = world.get(&objects[0])["status"]["atProvider"]["outputs"]["id"].clone();
        assert_eq!(service.workspace(), json!({"id": id, "ruleGroups": ["alerts"]}));

        for object in order.map(|position| &objects[position]) {
            world.delete(object);
            world.gone(object);
        }
        assert!(world.event(&objects[0], "Retained").contains("spec.managementPolicies"));
        assert_eq!(world.confirmed(&objects[1]), "Removed");
        assert_eq!(service.workspace(), json!({"id": id, "ruleGroups": []}));
    }
}
