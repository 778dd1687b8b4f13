//! What a request of the provider writes, under a name that is the same in every lifecycle. No I/O.

use finale_apis::names;
use http::Method;
use http::request::Parts;
use k8s_openapi::ByteString;
use serde_json::Value;

pub const RENEWAL: &str = "renew-lease";
pub const PROGRESS: &str = "progress";
/// A save of what an apply has made so far.
pub const CHECKPOINT: &str = "checkpoint";
/// Commands to a pod. A run is an apply or a teardown, and a check is any other.
pub const UNPACK: &str = "unpack";
pub const START_RUN: &str = "start-run";
pub const START_CHECK: &str = "start-check";
pub const FOLLOW: &str = "follow";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// It writes the Lease.
    Lease,
    /// It saves a status.
    Status,
    /// It removes the finalizer of a managed object.
    Release,
    /// A DependentSet acts on one of its objects or entries.
    Dependent,
    /// It goes to a pod, and not to etcd.
    Exec,
    Other,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub label: String,
    /// The name of what is written, without the prefix of its trial.
    pub role: String,
    pub effect: Effect,
}

/// The `nth` write with a label that lands, from 1. One that loses a real race is made again, and counts once.
#[derive(Clone, Debug, PartialEq)]
pub struct WriteId {
    pub label: String,
    pub nth: usize,
}

impl WriteId {
    /// How many of these a lifecycle has depends on the clock, so the first stands for all.
    pub fn is_periodic(&self) -> bool {
        [RENEWAL, PROGRESS, CHECKPOINT, "update-logbook"].contains(&self.label.as_str())
    }

    pub fn is_of_lease(&self) -> bool {
        self.label.ends_with("-lease")
    }
}

impl std::fmt::Display for WriteId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.label, self.nth)
    }
}

impl Write {
    pub fn to_pod(label: &str) -> Self {
        Self { label: label.into(), role: String::new(), effect: Effect::Exec }
    }

    /// The command that a piece of a pod's input begins, if any.
    pub fn of_command(input: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(input);
        Some(Self::to_pod(match text.strip_prefix("{\"")?.split_once('"')?.0 {
            "start" if text.contains(r#""is_kept":true"#) => START_RUN,
            "start" => START_CHECK,
            "unpack" => UNPACK,
            "follow" => FOLLOW,
            _ => return None,
        }))
    }

    /// Nothing for a read, or for an access review, which stores nothing.
    pub fn of(request: &Parts, body: &[u8], prefix: &str) -> Option<Self> {
        let path = request.uri.path();
        let verb = match request.method {
            Method::GET => return None,
            _ if path.starts_with("/apis/authorization.k8s.io/") => return None,
            Method::POST => "create",
            Method::DELETE => "delete",
            _ => "update",
        };
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        // A set ends a foreground deletion itself if the collector is behind.
        let is_ending = body["metadata"].get("finalizers").is_some_and(Value::is_null);
        let verb = if is_ending && request.headers.contains_key("impersonate-user") { "delete" } else { verb };
        let (resource, name, is_status) = split(path);
        let name = name.or(body["involvedObject"]["name"].as_str()).or(body["metadata"]["name"].as_str());
        let role = name.unwrap_or_default().trim_start_matches(prefix).to_owned();
        let (status, finalizers) = (&body["status"], body["metadata"]["finalizers"].as_array());
        let last_run = &status["atProvider"]["lastRun"];

        let (label, effect) = match (resource, finalizers) {
            _ if request.headers.contains_key("impersonate-user") => (format!("{verb}-{role}"), Effect::Dependent),
            ("leases", _) if verb == "create" => ("take-lease".into(), Effect::Lease),
            ("leases", _) if body["spec"]["holderIdentity"].is_null() => ("release-lease".into(), Effect::Other),
            ("leases", _) => (RENEWAL.into(), Effect::Lease),
            ("events", _) => (format!("event-{role}-{}", body["reason"].as_str()?), Effect::Other),
            ("secrets", _) if role.contains("-from-") => (format!("{verb}-bequest"), Effect::Other),
            ("secrets", _) if role.contains("-logbook-") => (format!("{verb}-logbook"), Effect::Other),
            ("secrets", _) if is_chunk(&role) => (format!("{verb}-chunk"), Effect::Other),
            ("secrets", _) if verb == "update" && role.starts_with("finale-") && is_checkpoint(&body) => {
                (CHECKPOINT.into(), Effect::Other)
            }
            ("secrets", _) if role.starts_with("finale-") => (format!("{verb}-record"), Effect::Other),
            ("jobs", _) => (format!("{verb}-job"), Effect::Other),
            ("providerconfigusages", _) => (format!("{verb}-usage"), Effect::Other),
            _ if last_run.is_object() && last_run["finishedAt"].is_null() => (PROGRESS.into(), Effect::Status),
            _ if is_status => {
                (format!("status-{role}-{}", status["deletion"]["phase"].as_str().unwrap_or("Kept")), Effect::Status)
            }
            ("providerconfigs", Some(_)) => (format!("finalizer-{role}"), Effect::Other),
            (_, Some(left)) if left.iter().all(|name| name != names::FINALIZER) => {
                (format!("release-{role}"), Effect::Release)
            }
            (_, Some(_)) => (format!("finalizer-{role}"), Effect::Other),
            _ => (format!("{verb}-{resource}-{role}"), Effect::Other),
        };
        Some(Self { label, role, effect })
    }
}

/// A head is `finale-UID`, and the name of a chunk has one part more.
fn is_chunk(name: &str) -> bool {
    name.strip_prefix("finale-").is_some_and(|rest| rest.split('-').count() == 6)
}

/// Whether a head has tasks of an apply that has not ended.
fn is_checkpoint(secret: &Value) -> bool {
    let zipped = serde_json::from_value::<ByteString>(secret["data"]["record.json.gz"].clone()).unwrap();
    let record: Value = serde_json::from_reader(flate2::read::GzDecoder::new(&zipped.0[..])).unwrap();
    record["ledger"]["ledger"]["interruption"]["finished"][0].is_string()
}

/// The resource of a path, the name in it, and whether it leads to the status.
fn split(path: &str) -> (&str, Option<&str>, bool) {
    let segments: Vec<_> = path.split('/').skip(if path.starts_with("/apis/") { 4 } else { 3 }).collect();
    let rest = match segments[..] {
        ["namespaces", _, _, ..] => &segments[2..],
        _ => &segments[..],
    };
    (rest[0], rest.get(1).copied(), rest.get(2) == Some(&"status"))
}
