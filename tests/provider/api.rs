//! The CRDs.

use serde_json::{Value, json};

use crate::support::{World, eventually, merged};

#[test]
fn the_names_of_ansibleruns_are_exactly_provider_ansibles() {
    let crds = finale_apis::crds();
    let crd =
        crds.iter().find(|crd| crd.metadata.name.as_deref() == Some("ansibleruns.ansible.crossplane.io")).unwrap();
    let names =
        json!({"kind": "AnsibleRun", "listKind": "AnsibleRunList", "plural": "ansibleruns", "singular": "ansiblerun"});
    assert_eq!(json!(crd.spec.names), names);
}

#[test]
fn kubectl_explain_documents_every_field() {
    fn assert_described(path: &str, schema: &Value) {
        let fields = [&schema["properties"], &schema["items"]["properties"]];
        for (name, field) in fields.into_iter().filter_map(Value::as_object).flatten() {
            assert!(field["description"].as_str().is_some_and(|text| !text.is_empty()), "{path}.{name}");
            assert_described(&format!("{path}.{name}"), field);
        }
    }
    for crd in finale_apis::crds() {
        assert_described(&crd.spec.names.plural, &json!(crd.spec.versions[0].schema)["openAPIV3Schema"]);
    }
    let field = "ansibleruns.spec.forProvider.teardown.confirm";
    let explained = World::new().kubectl(&["explain", field, "--api-version", crate::support::CLUSTER_API]);
    assert!(explained.contains("proves absence"), "{explained}");
}

#[test]
fn an_object_without_content_is_refused_and_one_that_is_stored_can_still_be_edited() {
    let world = World::new();
    for manifest in [world.manifest("", json!({})), world.namespaced_manifest("", json!({}))] {
        assert!(world.try_create(manifest, "tests").unwrap_err().contains("there is nothing to run"));
    }

    // A kind of its own, since the sandbox's are shared.
    let group = format!("{}.example.com", world.namespace);
    let mut crd = json!(finale_apis::crds()[0]);
    (crd["metadata"]["name"], crd["spec"]["group"]) = (format!("ansibleruns.{group}").into(), group.as_str().into());
    let versions = crd["spec"]["versions"].clone();
    let fields = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/forProvider";
    crd.pointer_mut(fields).unwrap()["x-kubernetes-validations"].take();
    let crd = world.create(crd);
    let empty = || merged(world.manifest("", json!({})), json!({"apiVersion": format!("{group}/v1alpha1")}));
    let stored = eventually("the kind is served", || world.try_create(empty(), "tests").ok());
    world.patch(&crd, json!({"spec": {"versions": versions}}));
    eventually("the rule holds", || world.try_create(empty(), "tests").is_err());

    world.edit(&stored, json!({"teardown": {"confirm": "Trust"}}));
    assert_eq!(world.get(&stored)["spec"]["forProvider"]["teardown"]["confirm"], "Trust");
    world.delete(&crd);
    world.gone(&crd);
}
