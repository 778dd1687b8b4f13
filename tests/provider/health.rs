//! What Flux, Helm and kpt make of an object.

use serde_json::{Value, json};

use crate::support::inputs::var_file;
use crate::support::{JOURNALLED, World, eventually};

/// The rules of kstatus for a kind that it does not know.
fn kstatus(object: &Value) -> &'static str {
    let status = &object["status"];
    let says = |r#type: &str, value: &str| {
        status["conditions"].as_array().into_iter().flatten().any(|it| it["type"] == r#type && it["status"] == value)
    };
    match status.get("observedGeneration") {
        Some(observed) if *observed != object["metadata"]["generation"] => "InProgress",
        _ if says("Reconciling", "True") => "InProgress",
        _ if says("Stalled", "True") => "Failed",
        _ if says("Ready", "False") => "InProgress",
        _ => "Current",
    }
}

#[test]
fn an_object_is_current_only_while_it_has_applied_its_spec_and_its_inputs() {
    let world = World::new();
    let secret = world.secret(json!({}));
    let run = world.run(JOURNALLED, json!({"varFiles": [var_file(&secret, "vars")]}));
    let health = || kstatus(&world.get(&run));
    assert_eq!(health(), "InProgress", "no provider has seen it");
    let _provider = world.start(&[]);
    world.fails_with(&run, "has no key");
    assert_eq!(health(), "InProgress");

    let changes = [
        (&secret, json!({"stringData": {"vars": "text: first"}})),
        (&secret, json!({"stringData": {"vars": "text: second"}})),
        (&run, json!({"spec": {"forProvider": {"vars": {"text": "third"}}}})),
    ];
    for (applies, (object, change)) in (1..).zip(changes) {
        world.write("hold-present", "");
        world.patch(object, change);
        eventually("the apply has begun", || world.runs("present") == applies);
        assert_eq!(health(), "InProgress");
        world.remove("hold-present");
        eventually("it is Current", || health() == "Current");
    }

    for (hopeless, mended) in [
        (json!({"managementPolicies": ["Create"]}), json!({"managementPolicies": ["*"]})),
        (json!({"forProvider": {"roles": ["too"]}}), json!({"forProvider": {"roles": null}})),
        (
            json!({"managementPolicies": ["Observe", "Create"], "forProvider": {"vars": {"text": "fourth"}}}),
            json!({"managementPolicies": ["*"]}),
        ),
    ] {
        for (spec, expected) in [(hopeless, "Failed"), (mended, "Current")] {
            world.patch(&run, json!({ "spec": spec }));
            eventually(expected, || health() == expected);
        }
    }
    world.delete(&secret);
    world.fails_with(&run, "does not exist");
    assert_eq!(health(), "InProgress");
}
