//! How the programs of a cluster with a node are set up.

use std::fs;
use std::path::Path;
use std::process::Command;

use finale::sandbox::SERVICE_ADDRESS;
use rustix::process::{Resource, getrlimit};
use serde_json::{Value, json};

use super::super::write_files;
use super::images::PAUSE;

/// A controller manager with all its usual controllers, and a scheduler. They run in the sandbox's folder.
pub fn control_plane(folder: &Path) -> [(&'static str, Command); 2] {
    let program = |name: &str, flags: &[&str]| {
        let mut command = Command::new(name);
        command.args(["--secure-port=0", "--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=400"]);
        command.args(flags).current_dir(folder).env("GOGC", "300");
        command
    };
    let flags = [
        "--root-ca-file=tls.crt",
        "--service-account-private-key-file=tls.key",
        // It makes this folder, by default in /usr.
        "--flex-volume-plugin-dir=volume-plugins",
        "--node-monitor-period=1s",
        "--node-monitor-grace-period=15s",
    ];
    [("controllers", program("kube-controller-manager", &flags)), ("scheduler", program("kube-scheduler", &[]))]
}

/// Writes the files that the node finds in `/state`.
pub fn write(folder: &Path, admin: &Value, kubelet_port: u16) {
    let mut kubeconfig = admin.clone();
    let cluster = &mut kubeconfig["clusters"][0]["cluster"];
    fs::copy(cluster["certificate-authority"].as_str().unwrap(), folder.join("ca.crt")).unwrap();
    *cluster = json!({"server": format!("https://{SERVICE_ADDRESS}"), "certificate-authority": "/state/ca.crt"});
    write_files(
        folder,
        &[
            ("kubeconfig", &kubeconfig.to_string()),
            ("kubelet.json", &kubelet(kubelet_port).to_string()),
            ("containerd.toml", &containerd()),
            ("cni/pods.conflist", &network().to_string()),
        ],
    );
}

fn kubelet(port: u16) -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "address": "127.0.0.1",
        "port": port,
        // Any user of this machine can reach the relay. Only the API server has the key of this certificate.
        "authentication": {
            "anonymous": {"enabled": false},
            "webhook": {"enabled": false},
            "x509": {"clientCAFile": "/state/ca.crt"},
        },
        "authorization": {"mode": "AlwaysAllow"},
        // It renews the Lease four times as often.
        "nodeLeaseDurationSeconds": 8,
        "cgroupDriver": "cgroupfs",
        "failCgroupV1": false,
        "failSwapOn": false,
        "makeIPTablesUtilChains": false,
        // The defaults of these two take CAP_SYS_RESOURCE.
        "oomScoreAdj": 0,
        "maxOpenFiles": getrlimit(Resource::Nofile).maximum,
        // How full this machine's disk is must not matter.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "10Mi", "nodefs.available": "0%", "imagefs.available": "0%"},
    })
}

fn containerd() -> String {
    format!(
        r#"version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "/state/cni" }}
"#
    )
}

/// Pods reach each other, the node and the API server.
fn network() -> Value {
    let routes = [json!({"dst": format!("{SERVICE_ADDRESS}/32"), "gw": "10.244.0.1"})];
    let addresses = json!({"type": "host-local", "subnet": "10.244.0.0/24", "routes": routes});
    json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "ipam": addresses}]})
}
