//! The programs that a sandbox needs, and where they are found.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use super::{Error, conda_environment};

/// Pinned conda-forge packages, and the programs that each is wanted for.
const PACKAGES: [(&str, &[&str]); 4] = [
    ("etcd=3.4.16", &["etcd"]),
    ("kubernetes-server=1.34.3", &["kube-apiserver", "kube-controller-manager"]),
    ("kubernetes-client=1.34.3", &["kubectl"]),
    ("ansible-core=2.20.3", &["ansible-playbook"]),
];

/// A PATH with every program: KUBEBUILDER_ASSETS, the user's PATH, and then whatever had to be installed.
pub(super) async fn path() -> Result<OsString, Error> {
    let variables = ["KUBEBUILDER_ASSETS", "PATH"].into_iter().filter_map(env::var_os);
    let mut folders: Vec<PathBuf> = variables
        .flat_map(|value| env::split_paths(&value).collect::<Vec<_>>())
        // The servers run in another working directory.
        .filter_map(|folder| std::path::absolute(folder).ok())
        .collect();

    let is_found = |program: &&str| folders.iter().any(|folder| which::which(folder.join(program)).is_ok());
    let lacking = PACKAGES.iter().filter(|(_, programs)| !programs.iter().all(is_found));
    let missing: Vec<&str> = lacking.map(|(package, _)| *package).collect();
    if !missing.is_empty() {
        folders.push(conda_environment("sandbox", &missing).await?.join("bin"));
    }
    env::join_paths(folders).map_err(Error::cannot("put its tools on PATH"))
}
