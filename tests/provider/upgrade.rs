//! Today's provider on a cluster as an earlier release left it: `tests/fixtures`.

use finale_apis::names::SYNCED;
use serde_json::{Value, json};

use crate::support::{NAMESPACED_API, Sets, World, everything, merged, resource, write_files};

fn captured(name: &str) -> Value {
    let path = format!("{}/tests/fixtures/v1/captured/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Puts captured objects back. The API server gives them new UIDs, and whatever names an old one follows.
struct Restorer<'a> {
    world: &'a World,
    uids: Vec<(String, String)>,
}

impl Restorer<'_> {
    fn restore(&mut self, name: &str) -> Value {
        let text = self.uids.iter().fold(captured(name).to_string(), |text, (old, new)| text.replace(old, new));
        let mut stored: Value = serde_json::from_str(&text).unwrap();
        // The runs use the pod's environment, so they take the changelog's step for that.
        if stored["kind"] == "AnsibleRun" {
            stored["spec"]["providerConfigRef"] = json!({"kind": "ClusterProviderConfig", "name": "trusted"});
        }
        let metadata = stored["metadata"].as_object_mut().unwrap();
        let [uid, deleted_at, _] = ["uid", "deletionTimestamp", "resourceVersion"].map(|field| metadata.remove(field));
        let object = self.world.create(stored.clone());
        let text = |uid: &Value| uid.as_str().unwrap().to_owned();
        self.uids.push((text(&uid.unwrap()), text(&object["metadata"]["uid"])));
        if !stored["status"].is_null() {
            self.world.patch_status(&object, stored["status"].take());
        }
        if deleted_at.is_some() {
            self.world.delete(&object);
        }
        object
    }

    fn with_record(&mut self, name: &str) -> Value {
        let object = self.restore(name);
        self.restore(&format!("{name}.record"));
        object
    }
}

/// All by which the ledger knows its tasks again in a later run.
fn identities(record: &Value) -> Value {
    let ledger = &record["ledger"]["ledger"];
    let of =
        |entry: &Value| Value::from_iter(["task", "item", "arguments", "subject"].map(|it| entry["task"][it].clone()));
    json!([ledger["hosts"]["web-1"].as_array().unwrap().iter().map(of).collect::<Value>(), ledger["quietTasks"]])
}

#[test]
fn what_version_1_made_is_not_applied_again_and_is_proven_gone() {
    let sets = Sets::without_rights(World::new());
    sets.equip_provider();
    sets.grant(Some(json!({"kind": "ServiceAccount", "namespace": "shop", "name": "platform"})), everything());
    sets.create(resource("v1", "Namespace", None, "shop", json!({})));
    let mut trusted = merged(captured("shop")["spec"].take(), json!({"confinement": "Provider"}));
    trusted["credentials"][0]["secretRef"]["namespace"] = json!("shop");
    sets.create(resource(NAMESPACED_API, "ClusterProviderConfig", None, "trusted", json!({ "spec": trusted })));
    let mut restorer = Restorer { world: &sets, uids: Vec::new() };
    let [_, _, _, _, builder, teams] =
        ["platform", "access", "settings", "shop", "builder", "teams"].map(|name| restorer.restore(name));
    let [base, site, stuck, set] = ["base", "site", "stuck", "extras"].map(|name| restorer.with_record(name));
    let [made, role, kept] = ["made", "shop-reader", "kept"].map(|name| restorer.restore(name));
    // What `stuck` had left behind has been cleared away since.
    write_files(&sets.dir, &[("base/index", "Café"), ("base/about", "Café"), ("base/account", "")]);
    for run in [&base, &site] {
        sets.patch_status(run, json!({"conditions": null}));
    }

    let _provider = sets.start_with(|command| {
        command.env("OUTSIDE", &sets.dir);
    });
    assert_eq!(sets.confirmed(&stuck), "Removed");
    for run in [&base, &site] {
        sets.until(run, SYNCED, "ReconcileSuccess");
    }
    assert_eq!(sets.journal(), [""; 0]);

    sets.delete(&base);
    sets.blocked(&base, "Referenced");
    sets.delete(&site);
    assert_eq!([&site, &base].map(|run| sets.confirmed(run)), ["Removed"; 2]);
    assert_eq!(sets.journal(), ["absent site", "absent base"]);
    assert!(!sets.has("base"));

    sets.tear_down(&set);
    assert_eq!([&made, &role, &kept].map(|object| sets.exists(object)), [false, false, true]);
    assert_eq!(sets.get(&teams)["data"], json!({"names": "first\n"}));
    assert_eq!(sets.get(&builder)["imagePullSecrets"], json!([{"name": "theirs"}]));

    // Python makes the digests of tasks, so only a run can show that they are what they were.
    write_files(&sets.dir, &[("base/other", "")]);
    let mut spec = captured("site")["spec"].take();
    (spec["references"], spec["forProvider"]["vars"]["folder"]) = (json!([]), json!("base"));
    spec["forProvider"]["vars"]["ansible_python_interpreter"] = json!(sets.python_without_probe());
    spec["providerConfigRef"] = site["spec"]["providerConfigRef"].clone();
    let twin =
        sets.ready(sets.create(resource(NAMESPACED_API, "AnsibleRun", Some("shop"), "site", json!({ "spec": spec }))));
    assert_eq!(identities(&sets.record_content(&twin)), identities(&captured("site.record.unzipped")));
}
