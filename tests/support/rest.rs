//! A small REST API on loopback. Like most, it accepts a DELETE long before it has carried it out.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::listener::Listener;
use super::merged;

/// Resources by path.
type Resources = BTreeMap<String, Value>;

pub struct RestApi {
    listener: Listener,
    resources: Arc<Mutex<Resources>>,
}

impl RestApi {
    /// Serves PUT, GET and DELETE on any path, to the bearer of `token`.
    pub fn start(token: &str) -> Self {
        let (resources, authorization) = (Arc::new(Mutex::new(Resources::new())), format!("Bearer {token}"));
        let shared = resources.clone();
        let listener = Listener::start(move |connection| drop(serve(&connection, &authorization, &shared)));
        Self { listener, resources }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.listener.port)
    }

    /// The resource at a path, or null.
    pub fn get(&self, path: &str) -> Value {
        self.resources.lock().unwrap().get(path).cloned().unwrap_or_default()
    }

    pub fn finish_deletions(&self) {
        self.resources.lock().unwrap().retain(|_, resource| resource["status"] != "deleting");
    }
}

fn serve(mut connection: &TcpStream, authorization: &str, resources: &Mutex<Resources>) -> io::Result<()> {
    let mut reader = BufReader::new(connection);
    let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    };
    let mut body = vec![0; header("Content-Length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let (status, answer) = match head.first().map(|line| line.split(' ').collect::<Vec<_>>()).as_deref() {
        _ if header("Authorization") != Some(authorization) => (401, json!({})),
        Some([method, path, _]) => respond(method, path, &body, &mut resources.lock().unwrap()),
        _ => (400, json!({})),
    };
    write!(connection, "HTTP/1.0 {status} \r\nContent-Type: application/json\r\n\r\n{answer}")
}

fn respond(method: &str, path: &str, body: &[u8], resources: &mut Resources) -> (u16, Value) {
    if method == "PUT" {
        let resource = merged(serde_json::from_slice(body).unwrap(), json!({"id": "p-17", "status": "active"}));
        return (if resources.insert(path.into(), resource.clone()).is_some() { 200 } else { 201 }, resource);
    }
    match (method, resources.get_mut(path)) {
        (_, None) => (404, json!({})),
        ("GET", Some(resource)) => (200, resource.clone()),
        ("DELETE", Some(resource)) => {
            resource["status"] = "deleting".into();
            (202, resource.clone())
        }
        _ => (405, json!({})),
    }
}
