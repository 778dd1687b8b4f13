//! The provider of a rehearsal: this very program, with no more rights than Crossplane and the package give it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cli::Failure;
use crate::sandbox::{NAMESPACE, Sandbox};

/// Its name among the sandbox's processes.
pub(super) const NAME: &str = "provider";

pub(super) fn start(sandbox: &mut Sandbox, allowed_paths: &[OsString]) -> Result<(), Failure> {
    let program = env::current_exe().map_err(|error| Failure::new(format!("cannot find this program: {error}")))?;
    let mut provider = Command::new(program);
    provider.args(["--namespace", NAMESPACE]);
    provider.args(["--metrics-bind-address=0", "--log-format=text", "--shutdown-grace=0"]);
    provider.arg("--work-dir").arg(sandbox.folder().join("work"));
    if let Some(roles) = local_roles(sandbox.folder())? {
        provider.arg("--ansible-roles-path").arg(roles);
    }
    provider.env("FINALE_ALLOW_PATHS", allowed_paths.join(OsStr::new(":")));
    provider.env("KUBECONFIG", sandbox.provider_kubeconfig());
    // Playbooks keep the user's proxy, which cannot lead to the sandbox.
    let exempt = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
    provider.env("NO_PROXY", format!("127.0.0.1,{exempt}").trim_end_matches(','));
    sandbox.spawn(NAME, provider).map_err(Failure::new)
}

/// `./roles`, if there is one, as an absolute path: playbooks run in folders of their own.
fn local_roles(scratch: &Path) -> Result<Option<PathBuf>, Failure> {
    let Some(roles) = Path::new("roles").canonicalize().ok().filter(|roles| roles.is_dir()) else { return Ok(None) };
    if roles.to_str().is_some_and(|path| !path.contains(':')) {
        return Ok(Some(roles));
    }
    // The flag takes text, and splits it at colons.
    let link = scratch.join("roles");
    symlink(&roles, &link).map_err(|error| Failure::new(format!("cannot link ./roles into the sandbox: {error}")))?;
    Ok(Some(link))
}
