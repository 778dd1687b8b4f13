//! A repository to run from.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use finale_apis::ansible::Git;

use super::Installer;
use crate::ansible::inputs::Pin;
use crate::ansible::spec::refuse_option;

const ACCESS: &str = "spec.forProvider.git.url, and the ProviderConfig's .git-credentials";

impl Installer<'_> {
    /// The commit that the ref stands for now.
    pub async fn resolve(&self, git: &Git) -> Result<String, String> {
        let name = git.r#ref.as_deref().filter(|name| !name.is_empty()).unwrap_or("HEAD");
        refuse_option("git.url", &git.url)?;
        refuse_option("git.ref", name)?;
        let peeled = format!("{name}^{{}}");
        let command = ["git", "ls-remote", "--", &git.url, name, &peeled].map(OsStr::new);
        let listing = self.run("read the repository", ACCESS, &command).await?;
        let commit = pick(&listing, name).map(Into::into);
        commit.ok_or_else(|| format!("the repository has no branch, tag or commit {name:?}; correct git.ref"))
    }

    /// The files of a commit.
    pub async fn checkout(&self, pin: &Pin) -> Result<PathBuf, String> {
        let (url, commit) = (&pin.field.url, &pin.commit);
        let install = async |scratch: PathBuf| {
            let (mirror, files) = (scratch.join("mirror"), scratch.join("content"));
            let word = OsStr::new;
            tracing::info!("fetching commit {commit}");
            let clone =
                [word("git"), word("clone"), word("--quiet"), word("--mirror"), word("--"), word(url), mirror.as_ref()];
            self.run("clone the repository", ACCESS, &clone).await?;
            let place = [word("git"), word("--git-dir"), mirror.as_ref(), word("--work-tree"), files.as_ref()];
            let checkout = [&place[..], &["checkout", "--quiet", "--force", "--detach", commit].map(word)].concat();
            let fields = "that the repository still has it, or edit spec.forProvider.git.ref";
            self.run(&format!("check out commit {commit}"), fields, &checkout).await?;
            remove_submodules(&files).map_err(|error| format!("cannot write in {}: {error}", files.display()))
        };
        self.cache.folder(&self.key(&(url, commit)), install).await
    }
}

/// Each is an empty folder, which Ansible would take for a role without tasks. A commit has no other empty folder.
fn remove_submodules(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() && fs::remove_dir(entry.path()).is_err() {
            remove_submodules(&entry.path())?;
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
