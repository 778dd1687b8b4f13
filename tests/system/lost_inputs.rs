//! A teardown aims at what was applied, whatever has become of its inputs.

use kube::api::DeleteParams;
use serde_json::{Value, json};

use crate::support::inputs::{credential, local_play, source, using, var_file};
use crate::support::{NAMESPACED_API, World, eventually, merged, resource};

/// Keeps a file whose name takes a part from each kind of input, and notes the credential that it was given.
fn playbook() -> String {
    let name = "{{ of_secret }}-{{ of_map }}-{{ of_host }}-{{ lookup('env', 'OF_CONFIG') }}";
    local_play(&[
        r#"set_fact: {noted: "{{ lookup('pipe', 'cp key %s/key-%s' % (dir, state)) }}"}"#,
        &format!(
            r#"file: {{path: "{{{{ dir }}}}/{name}", state: "{{{{ state | replace('present', 'directory') }}}}"}}"#
        ),
    ])
}

/// A Secret, a ConfigMap, the spec of a configuration, and `forProvider`.
fn inputs(world: &World) -> [Value; 4] {
    let hosts = "localhost ansible_connection=local of_host=c";
    let secret = world.secret(json!({"key": "first", "vars": "of_secret: a", "hosts": hosts}));
    let map = world.config_map(json!({"vars": "of_map: b"}));
    let config = json!({"credentials": [credential(&secret, "key")], "vars": [{"key": "OF_CONFIG", "value": "d"}]});
    let var_files = [var_file(&secret, "vars"), var_file(&map, "vars")];
    let for_provider = json!({"varFiles": var_files, "inventories": [source(&secret, "hosts")]});
    [secret, map, config, for_provider]
}

#[test]
fn a_new_pod_tears_down_in_the_foreground_without_secret_config_map_or_provider_config() {
    let world = World::new();
    let provider = world.start(&[]);
    let [secret, map, config, for_provider] = inputs(&world);
    let config = world.config(config);
    let details = json!({"spec": {"writeConnectionSecretToRef": {"namespace": world.namespace, "name": "details"}}});
    let run = world.ready(world.create(merged(using(&config, world.manifest(&playbook(), for_provider)), details)));
    assert!(world.has("a-b-c-d"));
    world.crash(provider);

    world.patch(&config, json!({"metadata": {"finalizers": null}}));
    [secret, map, config].iter().for_each(|input| world.delete(input));
    world.delete_with(&run, &DeleteParams::foreground());
    let _provider = world.start(&[]);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!((world.has("a-b-c-d"), world.read("key-absent")), (false, "first".into()));
}

#[test]
fn a_teardown_takes_the_live_credential_and_the_recorded_variables_and_what_is_refused_does_not_hold_it() {
    let world = World::new();
    let _provider = world.start(&[]);
    let [secret, map, config, for_provider] = inputs(&world);
    let config = world.config(config);
    let run = world.ready(world.create(using(&config, world.manifest(&playbook(), for_provider))));

    let identity = json!({"filename": "identity", "source": "InjectedIdentity"});
    world.patch(&config, json!({"spec": {"credentials": [credential(&secret, "key"), identity]}}));
    world.patch(&run, json!({"spec": {"publishConnectionDetailsTo": {"name": "store"}}}));
    world.fails_with(&run, "publishConnectionDetailsTo");
    world.patch(&secret, json!({"stringData": {"key": "rotated"}, "data": {"hosts": null}}));
    world.patch(&map, json!({"data": {"vars": "of_map: never-applied"}}));
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!((world.has("a-b-c-d"), world.read("key-absent")), (false, "rotated".into()));
}

#[test]
fn a_teardown_does_not_aim_with_inputs_whose_apply_never_reached_a_host() {
    let world = World::new();
    let _provider = world.start(&[]);
    let playbook = local_play(&[
        r#"file: {path: "{{ dir }}/{{ of_map }}-{{ id }}", state: "{{ state | replace('present', 'directory') }}"}"#,
    ]);
    // One fails as it is prepared, and the other as Ansible reads it.
    let no_role = json!({"playbookInline": null, "roles": [{"name": "role", "src": "git+file:///nowhere"}]});
    for (broken, error) in [(no_role, "nowhere"), (json!({"playbookInline": "- hosts_: all"}), "hosts_")] {
        let map = world.config_map(json!({"vars": "of_map: old", "id": "old"}));
        let reference = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "namespace": world.namespace, "name": map["metadata"]["name"],
            "fieldPath": "data.id", "as": "id",
        });
        let fields =
            json!({"varFiles": [var_file(&map, "vars")], "inventoryInline": "localhost ansible_connection=local"});
        let manifest = merged(world.manifest(&playbook, fields), json!({"spec": {"references": [reference]}}));
        let run = world.ready(world.create(manifest));
        world.edit(&run, broken);
        world.fails_with(&run, error);
        world.patch(&map, json!({"data": {"vars": "of_map: new", "id": "new"}}));
        world.edit(&run, json!({"vars": {"tried": "again"}}));
        world.fails_with(&run, error);

        assert!(world.has("old-old"));
        world.annotate(&run, finale_apis::names::PAUSED, Some("true"));
        world.until(&run, "Synced", "ReconcilePaused");
        world.delete(&run);
        world.edit(&run, json!({"playbookInline": playbook, "roles": null}));
        world.annotate(&run, finale_apis::names::PAUSED, None);
        assert_eq!(world.confirmed(&run), "Removed");
        assert!(!world.has("old-old"));
    }
}

#[test]
fn deleting_a_namespace_tears_its_runs_down_though_their_inputs_go_first() {
    let world = World::new();
    let provider = world.start(&[]);
    let [secret, _, spec, for_provider] = inputs(&world);
    let config = resource(NAMESPACED_API, "ProviderConfig", Some(&world.namespace), "own", json!({ "spec": spec }));
    let config = world.create(config);
    let details = json!({"spec": {"writeConnectionSecretToRef": {"name": "details"}}});
    let manifest = merged(using(&config, world.namespaced_manifest(&playbook(), for_provider)), details);
    let run = world.ready(world.create(manifest));
    assert!(world.has("a-b-c-d"));
    world.crash(provider);

    let namespace = resource("v1", "Namespace", None, &world.namespace, json!({}));
    world.delete(&namespace);
    eventually("the Secret goes first", || !world.exists(&secret));
    let provider = world.start(&[]);
    world.gone(&run);
    assert!(!world.has("a-b-c-d") && provider.log().contains("Removed: "));
    world.gone(&namespace);
}
