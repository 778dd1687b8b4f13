//! As much of Galaxy's API as an install asks for, on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::listener::Listener;
use super::{World, output_of, write_files};

pub struct Galaxy {
    listener: Listener,
    /// By path.
    pages: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl Galaxy {
    pub fn start() -> Self {
        let pages = Arc::new(Mutex::new(HashMap::<String, Vec<u8>>::new()));
        let shared = pages.clone();
        let listener = Listener::start(move |mut peer| {
            let head = BufReader::new(&peer).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head: Vec<_> = head.collect();
            let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
            let page = shared.lock().unwrap().get(path.trim_end_matches('/')).cloned();
            let status = if page.is_some() { "HTTP/1.0 200 OK\r\n\r\n" } else { "HTTP/1.0 404 Not Found\r\n\r\n" };
            drop(peer.write_all(&[status.as_bytes(), &page.unwrap_or_default()].concat()));
        });
        let galaxy = Self { listener, pages };
        galaxy.put("/api", json!({"available_versions": {"v1": "v1/", "v3": "v3/"}}).to_string());
        galaxy
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.listener.port)
    }

    /// The variables of a ProviderConfig that uses it.
    pub fn variables(&self) -> Value {
        json!([{"key": "ANSIBLE_GALAXY_SERVER", "value": self.url("/api/")}, {"key": "no_proxy", "value": "127.0.0.1"}])
    }

    /// Adds or replaces a version of the role `acme.NAME`. Returns the URL of its archive.
    pub fn publish_role(&self, name: &str, version: &str, tasks: &str) -> String {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, text) in [("role/meta/main.yml", "dependencies: []\n"), ("role/tasks/main.yml", tasks)] {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, path, text.as_bytes()).unwrap();
        }
        let url = self.put(&format!("/{name}-{version}.tar"), archive.into_inner().unwrap());
        self.put("/api/v1/roles", json!({"results": [{"id": name}]}).to_string());
        self.list(&format!("/api/v1/roles/{name}/versions"), "results", json!({"name": version, "download_url": url}));
        url
    }

    /// Adds a version of the collection `acme.NAME`, with the role `part`.
    pub fn publish_collection(&self, world: &World, name: &str, version: &str, tasks: &str) {
        let folder = world.scratch("collection");
        let meta = format!("{{namespace: acme, name: {name}, version: {version}, readme: README, authors: [Test]}}");
        write_files(&folder, &[("galaxy.yml", &meta), ("roles/part/tasks/main.yml", tasks)]);
        let mut build = Command::new("ansible-galaxy");
        build.args(["collection", "build"]).env("PATH", world.sandbox().path()).env("HOME", world.scratch("home"));
        output_of(build.current_dir(&folder));
        let file = format!("acme-{name}-{version}.tar.gz");
        let archive = std::fs::read(folder.join(&file)).unwrap();

        let base = format!("/api/v3/collections/acme/{name}");
        let details = json!({
            "namespace": {"name": "acme"}, "collection": {"name": name}, "version": version, "href": base,
            "artifact": {"sha256": hex::encode(Sha256::digest(&archive))}, "metadata": {"dependencies": {}},
            "download_url": self.put(&format!("/{file}"), archive),
        });
        self.put(&base, json!({ "updated_at": version }).to_string());
        self.put(&format!("{base}/versions/{version}"), details.to_string());
        self.list(&format!("{base}/versions"), "data", json!({ "version": version }));
    }

    fn put(&self, path: &str, content: impl Into<Vec<u8>>) -> String {
        self.pages.lock().unwrap().insert(path.into(), content.into());
        self.url(path)
    }

    fn list(&self, path: &str, field: &str, item: Value) {
        let page = self.pages.lock().unwrap().get(path).map(|page| serde_json::from_slice::<Value>(page).unwrap());
        let mut items = page.and_then(|page| page[field].as_array().cloned()).unwrap_or_default();
        items.push(item);
        self.put(path, json!({ field: items }).to_string());
    }
}
