//! The manifests in `examples/`, each taken to a confirmed deletion. `hello.yaml` is run by the tests of `rehearse`.

use std::fs;
use std::path::Path;
use std::process::Command;

use finale_apis::names::TEARDOWN_READY;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::{Value, json};

use crate::support::{Postgres, RestApi, SshHost, World, eventually, merged, output_of, resource};

/// The objects of an example, with its addresses, paths and namespace replaced by the test's.
fn load<const N: usize>(name: &str, replacements: &[(&str, &str)]) -> [Value; N] {
    let mut text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name)).unwrap();
    for (theirs, ours) in replacements {
        assert!(text.contains(theirs), "{name} no longer has {theirs:?}");
        text = text.replace(theirs, ours);
    }
    serde_saphyr::from_multiple::<Value>(&text).unwrap().try_into().unwrap()
}

/// Applies objects as a user would, so that a misspelt field is refused, and returns the last once it is ready.
fn apply<const N: usize>(world: &World, objects: [Value; N]) -> Value {
    let file = world.scratch("manifest").join("list.json");
    fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": objects[..]}).to_string()).unwrap();
    world.kubectl(&["apply", "--validate=strict", "--filename", file.to_str().unwrap()]);
    let run = world.ready(world.get(&objects[N - 1]));
    world.until(&run, TEARDOWN_READY, "WillDelete");
    run
}

fn secret(world: &World, name: &str, data: Value) -> Value {
    world.create(resource("v1", "Secret", Some(&world.namespace), name, json!({ "stringData": data })))
}

#[test]
fn the_ssh_example_adds_and_removes_a_line_on_the_host() {
    let world = World::new();
    let host = SshHost::start(&world);
    let _provider = world.start_with_tools(&[&host.client()]);
    secret(&world, "web-ssh", json!({"id_ed25519": host.key(), "known_hosts": host.known_host()}));
    world.write("motd", "Welcome.\n");
    let replacements = [
        ("crossplane-system", &*world.namespace),
        ("web.example.com ansible_port=22", &format!("127.0.0.1 ansible_port={}", host.port())),
        ("/etc/motd", &format!("{}/motd", host.dir.display())),
    ];
    let run = apply(&world, load::<2>("ssh-host.yaml", &replacements));
    assert_eq!(world.read("motd"), "Welcome.\nThis host is managed by the platform team.\n");
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert_eq!(world.read("motd"), "Welcome.\n");
}

#[test]
fn the_rest_example_stays_until_the_api_has_carried_the_deletion_out() {
    let (world, api) = (World::new(), RestApi::start("t0ken-of-the-test"));
    let _provider = world.start(&[]);
    secret(&world, "projects-api", json!({"vars": "token: t0ken-of-the-test"}));
    let replacements = [("crossplane-system", &*world.namespace), ("https://api.example.com", &api.url())];
    let run = apply(&world, load::<1>("rest-api.yaml", &replacements));
    let project = api.get("/projects/shop");
    assert_eq!(project["owner"], "team-a");
    assert_eq!(world.get(&run)["status"]["atProvider"]["outputs"], json!({"id": project["id"]}));
    world.delete(&run);
    world.blocked(&run, "StillPresent");
    assert_eq!(api.get("/projects/shop")["status"], "deleting");
    api.finish_deletions();
    assert_eq!(world.confirmed(&run), "Reported");
}

#[test]
fn the_role_example_runs_the_tagged_version_and_knowingly_leaves_its_shared_settings() {
    let world = World::new();
    let _provider = world.start(&[]);
    let repository = world.scratch("git").join("site-role.git");
    publish_role(&repository);
    let replacements = [
        ("https://git.example.com/platform/site-role.git", &*format!("file://{}", repository.display())),
        ("/srv/sites", world.dir.to_str().unwrap()),
    ];
    let run = apply(&world, load::<1>("role-from-git.yaml", &replacements));
    assert!(world.has("shop"));
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(
        world
            .event(&run, "DeletionConfirmed")
            .contains(&format!("of ignored tasks: file:{}/settings", world.dir.display()))
    );
    assert!(!world.has("shop") && world.has("settings"));
}

/// A repository whose role works at the tag v1.2.0, and is broken after it.
fn publish_role(repository: &Path) {
    let tasks = r#"
- name: Write the shared settings
  lineinfile: {path: "{{ site_root }}/settings", line: shared, create: true}
  when: site_state == 'present'
- name: Keep the site
  file: {path: "{{ site_root }}/{{ site_name }}", state: "{{ 'directory' if site_state == 'present' else 'absent' }}"}
"#;
    let git = |words: &[&str]| {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-c", "user.name=test", "-c", "user.email=test@localhost"]);
        output_of(git.current_dir(repository).args(words));
    };
    for (folder, text) in [("meta", "dependencies: []"), ("tasks", tasks)] {
        fs::create_dir_all(repository.join(folder)).unwrap();
        fs::write(repository.join(folder).join("main.yml"), text).unwrap();
    }
    for words in [&["init"][..], &["add", "."], &["commit", "--message=Add the role"], &["tag", "v1.2.0"]] {
        git(words);
    }
    fs::write(repository.join("tasks/main.yml"), "- fail:").unwrap();
    git(&["commit", "--all", "--message=Break the role"]);
}

#[test]
fn the_database_example_gives_a_secret_that_signs_in_follows_a_new_password_and_drops_the_user() {
    let world = World::new();
    let database = Postgres::start(&world, "of-the-admin");
    let provider = world.start_with_tools(&[&database.tools]);
    secret(&world, "database-admin", json!({"pgpass": "*:*:*:postgres:of-the-admin"}));
    let password = secret(&world, "shop-password", json!({"vars": "password: first-password"}));
    let port = database.port.to_string();
    let replacements = [("team-a", &*world.namespace), ("db.example.com", "127.0.0.1"), ("5432", &port)];
    let run = apply(&world, load::<2>("database-user.yaml", &replacements));
    let detail = |key| world.secret_value("shop-database", key);
    let sign_in = || database.query(&detail("username"), &detail("password"), "SELECT current_user");
    assert_eq!([detail("host"), detail("port")], ["127.0.0.1", &port]);
    assert_eq!(sign_in(), Ok("shop".into()));

    let awkward = r"it's {{ 6 * 7 }}; \q :user";
    world.patch(&password, json!({"stringData": {"vars": json!({ "password": awkward }).to_string()}}));
    world.request_reconcile(&run);
    eventually("the Secret has the new password", || detail("password") == awkward);
    assert_eq!(sign_in(), Ok("shop".into()));
    assert!(database.query("shop", "first-password", "SELECT 1").unwrap_err().contains("authentication failed"));

    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    let users = database.query("postgres", "of-the-admin", "SELECT rolname FROM pg_roles WHERE rolcanlogin");
    assert_eq!(users, Ok("postgres".into()));
    assert!(["of-the-admin", "first-password", awkward].iter().all(|secret| !provider.log().contains(secret)));
}

#[test]
fn the_namespaced_example_is_torn_down_though_its_variables_went_first() {
    let world = World::new();
    let _provider = world.start(&[]);
    let replacements = [("team-a", &*world.namespace), ("/srv/shared", world.dir.to_str().unwrap())];
    let objects = load::<3>("namespaced.yaml", &replacements);
    let run = apply(&world, objects.clone());
    assert!(world.has("reports"));
    world.delete(&objects[0]);
    world.delete(&run);
    assert_eq!(world.confirmed(&run), "Removed");
    assert!(!world.has("reports"));
}

#[test]
fn the_composition_example_is_applied_again_without_a_run_and_holds_a_foreground_deletion() {
    let world = World::new();
    let provider = world.start(&[]);
    let [definition, composition] = load("composition.yaml", &[("/srv/workspaces", world.dir.to_str().unwrap())]);
    let workspace = create_composite(&world, &definition, json!({"team": "shop"}));
    let template = &composition["spec"]["pipeline"][0]["input"]["resources"][0];
    let run = world.ready(compose(&world, &workspace, template));
    assert!(world.has("shop"));
    let status_field = pointer(&template["patches"][1]["fromFieldPath"]);
    assert_eq!(world.get(&run).pointer(&status_field), Some(&json!(world.dir.join("shop"))));

    let again = compose(&world, &workspace, template);
    assert_eq!(again["metadata"]["generation"], 1);
    world.request_reconcile(&run);
    eventually("the provider has looked again", || world.get(&run)["status"]["lastHandledReconcileAt"].is_string());
    assert_eq!(
        fs::read_dir(provider.work_dir.join(run["metadata"]["uid"].as_str().unwrap()).join("artifacts"))
            .unwrap()
            .count(),
        1
    );

    world.delete_with(&workspace, &DeleteParams::foreground());
    world.gone(&workspace);
    assert!(!world.exists(&run) && !world.has("shop"));
    assert_eq!(world.confirmed(&run), "Removed");
}

/// Serves the kind that an XRD defines, and creates an object of it.
fn create_composite(world: &World, definition: &Value, spec: Value) -> Value {
    let mut crd = merged(
        definition.clone(),
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}),
    );
    crd["spec"]["versions"][0]["storage"] = crd["spec"]["versions"][0]["referenceable"].take();
    world.create(json!(serde_json::from_value::<CustomResourceDefinition>(crd).unwrap()));
    let object =
        resource("platform.example.com/v1alpha1", "Workspace", Some(&world.namespace), "shop", json!({ "spec": spec }));
    eventually("the kind is served", || world.try_create(object.clone(), "tests").ok())
}

/// Does as Crossplane does: patches the base, and applies it by force, with the composite as its controller.
fn compose(world: &World, composite: &Value, template: &Value) -> Value {
    let patch = &template["patches"][0];
    let value = composite.pointer(&pointer(&patch["fromFieldPath"])).unwrap().clone();
    let patched = patch["toFieldPath"].as_str().unwrap().rsplit('.').fold(value, |inner, key| json!({ key: inner }));
    let (name, uid) = (&composite["metadata"]["name"], &composite["metadata"]["uid"]);
    let metadata = json!({
        "name": "shop-x7k2p",
        "namespace": world.namespace,
        "labels": {"crossplane.io/composite": name},
        "annotations": {"crossplane.io/composition-resource-name": template["name"]},
        "ownerReferences": [{
            "apiVersion": composite["apiVersion"], "kind": composite["kind"], "name": name, "uid": uid,
            "controller": true, "blockOwnerDeletion": true,
        }],
    });
    let object = merged(merged(template["base"].clone(), patched), json!({ "metadata": metadata }));
    let params = PatchParams::apply("apiextensions.crossplane.io/composed/workspace").force().validation_strict();
    json!(world.runtime.block_on(world.api(&object).patch("shop-x7k2p", &params, &Patch::Apply(&object))).unwrap())
}

fn pointer(field_path: &Value) -> String {
    format!("/{}", field_path.as_str().unwrap().replace('.', "/"))
}
