//! A repository to run from.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use finale_apis::ansible::Git;
use serde_json::json;

use super::{InstallError, Installer, Scratch};
use crate::ansible::inputs::Pin;
use crate::ansible::spec::{SpecError, refuse_option};
use crate::ansible::workdir;
use crate::text;

const ACCESS: &str = "spec.forProvider.git.url, and the ProviderConfig's credentials";
/// Within the folder of a checkout. `checkout.py` makes it.
const FILES: &str = "files";

impl Installer<'_> {
    /// The commit that the ref stands for now.
    pub async fn resolve(&self, git: &Git) -> Result<String, InstallError> {
        let name = git.r#ref.as_deref().filter(|name| !name.is_empty()).unwrap_or("HEAD");
        refuse_option("git.url", &git.url)?;
        refuse_option("git.ref", name)?;
        let peeled = format!("{name}^{{}}");
        let command = json!({"command": ["git", "ls-remote", "--", git.url, name, peeled]});
        let listing = self.run("read the repository", ACCESS, &command, None).await?;
        let commit = pick(&listing, name).map(Into::into);
        commit.ok_or_else(|| InstallError::NoSuchRef(name.into()))
    }

    /// A commit, with its submodules and LFS files.
    pub async fn checkout(&self, pin: &Pin, limit: u32) -> Result<Checkout, InstallError> {
        let (url, commit, is_whole) = (&pin.field.url, &pin.commit, self.inputs.has_whole_repository);
        let key = format!("{}-{}", self.key(url), text::digest(&(commit, is_whole)));
        let install = async |scratch: Scratch| {
            tracing::info!("fetching commit {commit}");
            let job = json!({"checkout": {
                "url": url, "commit": commit, "is_whole": is_whole, "mebibytes": limit,
                "folder": scratch.content, "destination": self.cache.path(&key),
            }});
            let fields = "spec.forProvider.git, and the ProviderConfig's credentials";
            self.run(&format!("check out commit {commit}"), fields, &job, Some(&scratch)).await.map(|_| key.clone())
        };
        let folder = self.cache.folder(&key, false, install).await?;
        let files = workdir::open(&folder).and_then(|folder| folder.open_dir(FILES));
        let files = files.map_err(|error| InstallError::Unreadable(folder.clone(), error))?;
        Ok(Checkout { folder, files, commit: commit.clone() })
    }
}

/// In the cache. Each run works in a copy of `files`, whose `.git` reads the history from the rest of `folder`.
pub(in crate::ansible) struct Checkout {
    pub folder: PathBuf,
    pub files: Dir,
    commit: String,
}

impl Checkout {
    /// Refuses a path of the spec that is not there, or that a link leads out.
    pub fn check(&self, field: &'static str, directory: &Path, path: &Path) -> Result<(), InstallError> {
        let whole: PathBuf = directory.join(path).components().collect();
        match self.files.canonicalize(Path::new(".").join(&whole)) {
            Ok(_) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err(SpecError::LeavesRepository(field, path.to_string_lossy().into()).into())
            }
            Err(_) => {
                let hint = if directory == Path::new("") { "" } else { ", which starts from git.directory" };
                Err(InstallError::NoSuchPath { field, path: whole, commit: self.commit.clone(), hint })
            }
        }
    }
}

/// `ls-remote` lists every ref that ends in the name. Git's own order decides, and a commit is in no listing.
fn pick<'a>(listing: &'a [String], name: &'a str) -> Option<&'a str> {
    let refs: Vec<_> = listing.iter().filter_map(|line| line.split_once('\t')).collect();
    let wanted =
        ["", "refs/tags/", "refs/heads/"].map(|prefix| [format!("{prefix}{name}^{{}}"), format!("{prefix}{name}")]);
    let listed = wanted.iter().flatten().find_map(|wanted| refs.iter().find(|(_, found)| found == wanted));
    let is_hash = |text: &&str| text.len() >= 7 && text.chars().all(|c| c.is_ascii_hexdigit());
    Some(listed.map_or(name, |(commit, _)| commit)).filter(is_hash)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ref_is_matched_whole_and_a_tag_gives_its_commit() {
        let listing = [
            "aaaaaaa\trefs/heads/old/main",
            "bbbbbbb\trefs/heads/main",
            "ccccccc\trefs/tags/v1",
            "ddddddd\trefs/tags/v1^{}",
        ];
        let listing = listing.map(String::from);
        assert_eq!(pick(&listing, "main"), Some("bbbbbbb"));
        assert_eq!(pick(&listing, "v1"), Some("ddddddd"));
        assert_eq!(pick(&listing, "0123abcd"), Some("0123abcd"));
        assert_eq!(pick(&listing, "ain"), None);
    }
}
