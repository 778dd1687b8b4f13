//! The CRDs.

use serde_json::{Value, json};

use crate::support::World;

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
