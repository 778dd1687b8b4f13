//! A repository to run from.

use std::io;

use cap_std::fs::Dir;
use finale_apis::ansible::Git;
use serde_json::json;

use super::{InstallError, Installer, Scratch};
use crate::ansible::inputs::Pin;
use crate::ansible::spec::refuse_option;
use crate::ansible::workdir;

const ACCESS: &str = "spec.forProvider.git.url, and the ProviderConfig's .git-credentials";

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

    /// The files of a commit.
    pub async fn checkout(&self, pin: &Pin) -> Result<Dir, InstallError> {
        let (url, commit) = (&pin.field.url, &pin.commit);
        let install = async |scratch: Scratch| {
            let [mirror, files] = [&scratch.work, &scratch.content].map(|path| path.to_string_lossy());
            tracing::info!("fetching commit {commit}");
            let clone = json!({"command": ["git", "clone", "--quiet", "--mirror", "--", url, mirror]});
            self.run("clone the repository", ACCESS, &clone, Some(&scratch)).await?;
            let checkout = json!({"command": [
                "git", "--git-dir", mirror, "--work-tree", files, "checkout", "--quiet", "--force", "--detach", commit,
            ]});
            let fields = "that the repository still has it, or edit spec.forProvider.git.ref";
            self.run(&format!("check out commit {commit}"), fields, &checkout, Some(&scratch)).await?;
            let tidied = workdir::open(&scratch.content).and_then(|files| remove_submodules(&files));
            Ok(tidied.map_err(workdir::unwritable(&scratch.content))?)
        };
        let folder = self.cache.folder(&self.key(&(url, commit)), install).await?;
        workdir::open(&folder).map_err(|error| InstallError::Unreadable(folder, error))
    }
}

/// Each is an empty folder, which Ansible would take for a role without tasks. A commit has no other empty folder.
fn remove_submodules(folder: &Dir) -> io::Result<()> {
    for entry in folder.entries()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() && entry.remove_dir().is_err() {
            remove_submodules(&entry.open_dir()?)?;
        }
    }
    Ok(())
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
