//! Packages from conda-forge, installed once into the user's cache.

use std::env;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use super::error::{Error, tail};

/// Written last, so an environment without it is the remains of an interrupted install.
const COMPLETE: &str = ".complete";

/// The prefix of an environment that has `packages`, such as `etcd=3.4.16`. The first call installs it.
///
/// Any number of processes may ask at once: one installs, and the others wait for it.
pub async fn conda_environment(name: &str, packages: &[&str]) -> Result<PathBuf, Error> {
    let digest = hex::encode(&Sha256::digest(packages.join(" "))[..4]);
    let prefix = cache()?.join(format!("{name}-{digest}"));
    if prefix.join(COMPLETE).exists() {
        return Ok(prefix);
    }
    let packages: Vec<String> = packages.iter().map(ToString::to_string).collect();
    let installing = tokio::task::spawn_blocking(move || install(&prefix, &packages).map(|()| prefix));
    installing.await.map_err(Error::cannot("finish installing"))?
}

fn cache() -> Result<PathBuf, Error> {
    let configured = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = configured.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(cache.ok_or(Error::NoCache)?.join("finale"))
}

fn install(prefix: &Path, packages: &[String]) -> Result<(), Error> {
    let listed = packages.join(", ");
    let Some(installer) = ["micromamba", "mamba", "conda"].into_iter().find(|name| which::which(name).is_ok()) else {
        return Err(Error::NoInstaller { packages: listed });
    };
    let cannot_write = || Error::cannot(format!("write to {}", prefix.display()));

    let lock = lock(prefix).map_err(cannot_write())?;
    if prefix.join(COMPLETE).exists() {
        return Ok(());
    }
    if prefix.exists() {
        fs::remove_dir_all(prefix).map_err(cannot_write())?;
    }

    // Not a pipe, which would end an installer that outlives this process.
    let log = prefix.with_added_extension("log");
    let output = File::create(&log).map_err(cannot_write())?;
    eprintln!("Installing {listed} from conda-forge into {}. This happens once.", prefix.display());
    let status = Command::new(installer)
        .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(packages)
        // An installer that outlives this process holds the lock for as long as it writes.
        .stdin(lock.try_clone().map_err(cannot_write())?)
        .stdout(output.try_clone().map_err(cannot_write())?)
        .stderr(output)
        .status()
        .map_err(Error::cannot(format!("run {installer}")))?;
    if !status.success() {
        return Err(Error::Install { installer, packages: listed, status, log: tail(&log) });
    }
    fs::write(prefix.join(COMPLETE), listed).map_err(cannot_write())
}

/// Waits for the sole right to change `prefix`, which lasts until the file is closed.
fn lock(prefix: &Path) -> io::Result<File> {
    prefix.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = File::options().read(true).append(true).create(true).open(prefix.with_added_extension("lock"))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            eprintln!("Waiting for another install into {} to finish.", prefix.display());
            file.lock()?;
        }
        outcome => outcome?,
    }
    Ok(file)
}
