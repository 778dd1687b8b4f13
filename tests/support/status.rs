//! Reads, and waits for, what the provider says about a managed object.

use finale_apis::names;
use kube::api::ListParams;
use serde_json::{Value, json};

use super::{Cluster, eventually};

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl Cluster {
    /// The condition of a type, or null.
    pub fn condition(&self, object: &Value, r#type: &str) -> Value {
        let object = self.get(object);
        let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
        let is_current = |condition: &&Value| condition["observedGeneration"] == object["metadata"]["generation"];
        conditions.find(|condition| condition["type"] == r#type).filter(is_current).cloned().unwrap_or_default()
    }

    /// Waits until a condition has a reason for the current spec, and returns its message.
    #[track_caller]
    pub fn until(&self, object: &Value, r#type: &str, reason: &str) -> String {
        eventually(&format!("{type} is {reason}"), || {
            let condition = self.condition(object, r#type);
            (condition["reason"] == reason).then(|| text(&condition["message"]))
        })
    }

    /// Waits until the current spec is applied, and passes the object on.
    #[track_caller]
    pub fn ready(&self, object: Value) -> Value {
        self.until(&object, names::READY, "Available");
        object
    }

    /// Waits until `Synced` reports an error that holds `words`, and returns its message.
    #[track_caller]
    pub fn fails_with(&self, object: &Value, words: &str) -> String {
        eventually(&format!("Synced says {words:?}"), || {
            Some(text(&self.condition(object, names::SYNCED)["message"])).filter(|message| message.contains(words))
        })
    }

    pub fn is_terminating(&self, object: &Value) -> bool {
        self.get(object)["metadata"]["deletionTimestamp"].is_string()
    }

    /// `status.deletion` of an object that must still exist.
    #[track_caller]
    pub fn deletion(&self, object: &Value) -> Value {
        let object = self.get(object);
        assert!(!object.is_null(), "the object was released");
        object["status"]["deletion"].clone()
    }

    /// Waits until a deletion is blocked for a reason, and returns the message.
    #[track_caller]
    pub fn blocked(&self, object: &Value, reason: &str) -> String {
        eventually(&format!("blocked by {reason}"), || {
            let blocker = &self.deletion(object)["blockedBy"];
            (blocker["reason"] == reason).then(|| text(&blocker["message"]))
        })
    }

    #[track_caller]
    pub fn gone(&self, object: &Value) {
        eventually(&format!("{} is gone", object["metadata"]["name"]), || !self.exists(object));
    }

    pub fn events(&self, object: &Value) -> Vec<Value> {
        let about_it = format!("involvedObject.uid={}", text(&object["metadata"]["uid"]));
        self.list("v1", "Event", None, &ListParams::default().fields(&about_it))
    }

    /// Waits for an Event, and returns its message.
    #[track_caller]
    pub fn event(&self, object: &Value, reason: &str) -> String {
        eventually(&format!("an Event {reason}"), || {
            self.events(object).iter().find(|event| event["reason"] == reason).map(|event| text(&event["message"]))
        })
    }

    /// Waits for the release, and returns the kind of evidence on the receipt.
    #[track_caller]
    pub fn confirmed(&self, object: &Value) -> String {
        self.receipt(object).split(':').next().unwrap().into()
    }

    /// Waits for the release, and returns the receipt.
    #[track_caller]
    pub fn receipt(&self, object: &Value) -> String {
        self.gone(object);
        self.event(object, "DeletionConfirmed")
    }

    /// Takes the fix of a blocked deletion that sets a field of `teardown`, and returns its description.
    #[track_caller]
    pub fn take_fix(&self, object: &Value, field: &str) -> String {
        let fixes = self.deletion(object)["blockedBy"]["fixes"].take();
        let sets_it = |fix: &&Value| !fix["patch"]["spec"]["forProvider"]["teardown"][field].is_null();
        let fix =
            fixes.as_array().unwrap().iter().find(sets_it).unwrap_or_else(|| panic!("no fix sets {field}: {fixes}"));
        self.patch(object, fix["patch"].clone());
        text(&fix["description"])
    }

    /// The object's record, or null.
    pub fn record(&self, object: &Value) -> Value {
        let name = format!("finale-{}", text(&object["metadata"]["uid"]));
        self.get(&super::resource("v1", "Secret", Some(finale::sandbox::NAMESPACE), &name, json!({})))
    }

    /// The heads and chunks of all records.
    pub fn records(&self) -> Vec<Value> {
        self.list(
            "v1",
            "Secret",
            Some(finale::sandbox::NAMESPACE),
            &ListParams::default().fields("type!=finale.crossplane.io/logbook"),
        )
    }

    /// Merges into `spec.forProvider`.
    pub fn edit(&self, object: &Value, for_provider: Value) {
        self.patch(object, json!({"spec": {"forProvider": for_provider}}));
    }

    pub fn request_reconcile(&self, object: &Value) {
        self.annotate(object, names::RECONCILE_REQUESTED_AT, Some(&uuid::Uuid::new_v4().to_string()));
    }
}
