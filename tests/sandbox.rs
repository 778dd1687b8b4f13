//! The sandbox, with its real servers.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use finale::sandbox::{NAMESPACE, Sandbox, conda_environment};
use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use tokio::runtime::Runtime;

/// Whether the user `provider` may do something, as kubectl tells it.
fn provider_can(sandbox: &Sandbox, verb: &str, resource: &str) -> bool {
    let mut kubectl = Command::new("kubectl");
    kubectl.env("PATH", sandbox.path()).env("KUBECONFIG", sandbox.provider_kubeconfig());
    kubectl.arg("--cache-dir").arg(sandbox.folder().join("kubectl"));
    let output = kubectl.args(["auth", "can-i", verb, resource]).output().unwrap();
    match output.stdout.as_slice() {
        b"yes\n" => true,
        b"no\n" => false,
        _ => panic!("kubectl gave no answer: {output:?}"),
    }
}

#[test]
fn a_sandbox_outlives_its_runtime_grants_what_crossplane_does_and_goes_when_dropped() {
    let sandbox = Runtime::new().unwrap().block_on(Sandbox::start(&finale_apis::crds())).unwrap();

    Runtime::new().unwrap().block_on(async {
        let namespaces = Api::<Namespace>::all(sandbox.client().await.unwrap());
        assert!(namespaces.get_opt(NAMESPACE).await.unwrap().is_some());
    });

    assert!(provider_can(&sandbox, "patch", "ansibleruns.ansible.crossplane.io"));
    assert!(!provider_can(&sandbox, "delete", "ansibleruns.ansible.crossplane.io"));
    assert!(!provider_can(&sandbox, "create", "events.events.k8s.io"));
    let audit = fs::read_to_string(sandbox.audit_log()).unwrap();
    assert!(audit.contains(r#""username":"provider""#) && !audit.contains(r#""username":"admin""#), "{audit}");

    let folder = sandbox.folder().to_owned();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    drop(sandbox);
    assert!(!folder.exists());
}

#[tokio::test]
async fn an_interrupted_install_is_redone_and_callers_at_the_same_time_share_it() {
    let install = || conda_environment("install-test", &["tzdata"]);
    let prefix = install().await.unwrap();
    fs::remove_file(prefix.join(".complete")).unwrap();
    fs::write(prefix.join("half-written"), "").unwrap();

    let both = tokio::try_join!(install(), install()).unwrap();

    assert_eq!(both, (prefix.clone(), prefix.clone()));
    assert!(prefix.join("share/zoneinfo/UTC").exists());
    assert!(!prefix.join("half-written").exists());
}
