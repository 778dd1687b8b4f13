//! The images that a node has. It can pull none.
//!
//! Unpacking an image for each node would take longer than most tests. So containerd imports layers that hold only the
//! path of a folder in the cache, and that folder is then mounted over what it has unpacked.

use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::super::debian::{BASE, PATH};
use super::{Node, cache};

/// Built from the Containerfile. Only [`World::on_node_with_finale`](super::World::on_node_with_finale) has it.
pub const FINALE: &str = "localhost/finale:1";
/// Debian with ssh and `pip install ansible-core`, and nothing of Finale. Its user is root.
pub const ANSIBLE: &str = "localhost/ansible-core:2.19.3";
/// The same, with a version that Finale does not support.
pub const OLD_ANSIBLE: &str = "localhost/ansible-core:2.14.18";
/// A slim Debian, which has a shell and no Python.
pub const NO_ANSIBLE: &str = "localhost/debian:trixie-slim";
/// Waits for ever.
pub const PAUSE: &str = "localhost/pause:1";

const IMPORT: &str = r#"
ctr --namespace k8s.io images import /state/images.tar
for note in /var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots/*/fs/.layer; do
  mount --bind "$(cat "$note")" "${note%/*}"
done"#;

#[derive(Clone)]
pub(super) struct Image {
    pub name: &'static str,
    /// Its user, environment and entrypoint, as in the OCI's format.
    pub config: Value,
    /// Folders in the cache, the lowest first.
    pub layers: Vec<PathBuf>,
}

pub(super) fn slim() -> PathBuf {
    cache::built("trixie", include_str!("slim.sh"), &[])
}

pub(super) fn basic() -> Vec<Image> {
    let shell = json!({"Env": [format!("PATH={PATH}"), "LANG=C.UTF-8"], "Cmd": ["sh"]});
    let with_ansible = |name: &'static str| {
        let package = name.trim_start_matches("localhost/").replace(':', "==");
        let layer = cache::built("ansible-layer", include_str!("pip.sh"), &[BASE.as_ref(), package.as_ref()]);
        Image { name, config: shell.clone(), layers: vec![BASE.clone(), layer] }
    };
    let pause = json!({"Entrypoint": ["/usr/bin/sleep", "infinity"], "User": "65535:65535"});
    vec![
        with_ansible(ANSIBLE),
        with_ansible(OLD_ANSIBLE),
        Image { name: NO_ANSIBLE, config: shell.clone(), layers: vec![slim()] },
        Image { name: PAUSE, config: pause, layers: vec![slim()] },
    ]
}

impl Node {
    /// Takes them in as an archive in the format of `docker save`.
    pub(super) fn load(&self, images: &[Image]) {
        let mut archive = tar::Builder::new(File::create(self.folder.join("images.tar")).unwrap());
        let mut add = |content: &[u8]| {
            let digest = hex::encode(Sha256::digest(content));
            append(&mut archive, &digest, content);
            digest
        };
        let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
        let mut manifest = Vec::new();
        for Image { name, config, layers } in images {
            let layers: Vec<_> = layers.iter().map(|folder| add(&note_of(folder.as_os_str().as_bytes()))).collect();
            let ids: Vec<_> = layers.iter().map(|digest| format!("sha256:{digest}")).collect();
            let rootfs = json!({"type": "layers", "diff_ids": ids});
            let config = json!({"architecture": architecture, "os": "linux", "config": config, "rootfs": rootfs});
            manifest.push(json!({"RepoTags": [name], "Config": add(config.to_string().as_bytes()), "Layers": layers}));
        }
        append(&mut archive, "manifest.json", json!(manifest).to_string().as_bytes());
        archive.finish().unwrap();
        self.run(IMPORT);
    }
}

fn note_of(folder: &[u8]) -> Vec<u8> {
    let mut layer = tar::Builder::new(Vec::new());
    append(&mut layer, ".layer", folder);
    layer.into_inner().unwrap()
}

fn append(archive: &mut tar::Builder<impl Write>, name: &str, content: &[u8]) {
    let mut header = tar::Header::new_ustar();
    header.set_size(content.len() as u64);
    header.set_mode(0o644);
    archive.append_data(&mut header, name, content).unwrap();
}
