//! Keeps a deletion inside the API server, as a slow admission webhook does.

use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use kube::api::DeleteParams;
use serde_json::{Value, json};

use super::listener::Listener;
use super::{World, eventually, resource};

impl World {
    /// Deletes an object, and runs `meanwhile` after the API server has read its finalizers and before it acts on them.
    ///
    /// The webhook never answers, and is ignored once it hangs up. The API server waits 10 s for a handshake, and
    /// again after each write to the object, but gives a deletion 34 s in all.
    pub fn delete_slowly(&self, object: &Value, meanwhile: impl FnOnce()) {
        let held = Arc::new(Mutex::new(Some(Vec::<TcpStream>::new())));
        let webhook = Listener::start({
            let held = held.clone();
            move |call| held.lock().unwrap().iter_mut().for_each(|calls| calls.push(call.try_clone().unwrap()))
        });
        let hang_up = || held.lock().unwrap().as_mut().and_then(Vec::pop).is_some();
        let name = object["metadata"]["name"].as_str().unwrap();
        let settings = json!({"webhooks": [{
            "name": "slow.test.example.com",
            "clientConfig": {"url": format!("https://127.0.0.1:{}", webhook.port)},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["DELETE"]}],
            "matchConditions": [{"name": "it", "expression": format!("oldObject.metadata.uid == {}", object["metadata"]["uid"])}],
            "failurePolicy": "Ignore",
            "timeoutSeconds": 30,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }]});
        let (api, kind) = ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
        let configuration = self.create(resource(api, kind, None, &World::unique(name), settings));

        std::thread::scope(|scope| {
            eventually("the webhook is called", || {
                let trial = scope.spawn(|| self.delete_with(object, &DeleteParams::background().dry_run()));
                let mut was_called = false;
                eventually("the dry run ends", || {
                    was_called |= hang_up();
                    trial.is_finished()
                });
                was_called
            });
            scope.spawn(|| self.delete(object));
            eventually("the deletion waits", || held.lock().unwrap().iter().any(|calls| !calls.is_empty()));
            meanwhile();
            held.lock().unwrap().take();
        });
        self.delete(&configuration);
    }
}
