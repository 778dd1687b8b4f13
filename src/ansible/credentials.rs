//! The credentials of a ProviderConfig, as the files that a job gets. No I/O.

use std::path::{Path, PathBuf};

use super::workdir::{self, File, last_part};

const OPENSSH: [&str; 2] = ["-----BEGIN OPENSSH PRIVATE KEY-----", "-----END OPENSSH PRIVATE KEY-----"];
/// The other forms in which ssh-keygen writes a key.
const PEM: [&str; 2] = ["-----BEGIN RSA PRIVATE KEY-----", "-----BEGIN EC PRIVATE KEY-----"];
/// Keys for TLS have these forms too, so only its name shows one to be for SSH.
const PKCS8: [&str; 2] = ["-----BEGIN PRIVATE KEY-----", "-----BEGIN ENCRYPTED PRIVATE KEY-----"];
const KNOWN_HOSTS: &str = "known_hosts";
/// Naming any key takes these out of use.
const DEFAULT_KEYS: &str =
    "-o IdentityFile=~/.ssh/id_rsa -o IdentityFile=~/.ssh/id_ecdsa -o IdentityFile=~/.ssh/id_ed25519";

#[derive(Clone)]
pub(super) struct Credential {
    /// The last part of `filename`.
    pub name: String,
    pub filename: String,
    pub content: Vec<u8>,
}

impl Credential {
    pub fn new(filename: &str, content: &[u8]) -> Self {
        let content = mended_key(content).map_or_else(|| content.into(), String::into_bytes);
        Self { name: last_part(filename).into(), filename: filename.into(), content }
    }

    pub fn is_an_ssh_key(&self) -> bool {
        let by_name = PKCS8.iter().filter(|_| self.name.starts_with("id_"));
        PEM.iter()
            .chain(&OPENSSH[..1])
            .chain(by_name)
            .any(|start| self.content.trim_ascii_start().starts_with(start.as_bytes()))
    }

    /// Whether git is given it over SSH.
    pub fn is_for_ssh(&self) -> bool {
        self.is_an_ssh_key() || self.name == KNOWN_HOSTS
    }

    fn at(&self, path: impl Into<PathBuf>) -> File {
        File::new(path, self.content.clone())
    }
}

/// ssh refuses a key without its last line break, or with any that is not as it wrote them.
fn mended_key(content: &[u8]) -> Option<String> {
    let text = std::str::from_utf8(content).ok()?.trim_start_matches('\u{feff}').replace(r"\n", "\n");
    if PEM.iter().chain(&PKCS8).any(|start| text.trim_start().starts_with(start)) {
        // These are read with any line breaks, and a playbook may be deploying one as it is.
        let is_broken = text.as_bytes() != content || text.trim_end().lines().any(|line| line.starts_with([' ', '\t']));
        return is_broken.then(|| text.trim().lines().flat_map(|line| [line.trim(), "\n"]).collect());
    }
    let body = text.trim().strip_prefix(OPENSSH[0])?.strip_suffix(OPENSSH[1]).filter(|body| !body.contains('-'))?;
    Some(body.split_whitespace().fold(OPENSSH[0].to_owned(), |key, line| key + "\n" + line) + "\n" + OPENSSH[1] + "\n")
}

/// In the object's folder: each by its name, one named `~/...` in HOME too, and the ssh that offers them to git.
pub(super) fn in_workdir(credentials: &[Credential]) -> Vec<File> {
    let in_home = |it: &Credential| Some(it.at(Path::new(workdir::HOME).join(it.filename.strip_prefix("~/")?)));
    let files = credentials.iter().flat_map(|it| [Some(it.at(&it.name)), in_home(it)]).flatten();
    files.chain(ssh_for_git(credentials)).collect()
}

/// In a copy of shared content. Ansible looks for a relative path beside the playbook, and ssh in the working directory.
pub(super) fn beside(credentials: &[Credential], directory: &Path, playbooks: &[PathBuf]) -> Vec<File> {
    let folders = playbooks.iter().filter_map(|path| path.parent()).chain([Path::new("")]);
    let by_name = folders.flat_map(|folder| credentials.iter().map(move |it| (it, folder.join(&it.name))));
    // Nobody who names `~/.ssh/config` means to replace the repository's `config`.
    let by_name = by_name.map(|(it, path)| File { gives_way: it.filename != it.name, ..it.at(directory.join(path)) });
    let with_folders = credentials.iter().filter(|it| it.filename != it.name && !it.filename.starts_with("~/"));
    let mut files: Vec<_> = by_name.chain(with_folders.map(|it| it.at(directory.join(&it.filename)))).collect();
    files.sort_by_key(|file| !file.gives_way);
    files
}

fn ssh_for_git(credentials: &[Credential]) -> Option<File> {
    let option = |it: &Credential| match it.is_an_ssh_key() {
        true => Some(format!("-i ./{}", shlex::try_quote(&it.name).ok()?)),
        false => Some(format!("-o 'UserKnownHostsFile={KNOWN_HOSTS} ~/.ssh/known_hosts'")),
    };
    let options: Vec<_> = credentials.iter().filter(|it| it.is_for_ssh()).filter_map(option).collect();
    let script = format!("#!/bin/sh\ncd \"$GIT_CRED_DIR\" && exec ssh {} {DEFAULT_KEYS} \"$@\"\n", options.join(" "));
    (!options.is_empty()).then(|| File { is_executable: true, ..File::new(workdir::GIT_SSH, script) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_the_same_however_it_was_pasted_and_no_other_file_is_touched() {
        let key = format!("{}\nb3Bl\nbnN+\n{}\n", OPENSSH[0], OPENSSH[1]);
        let content = |text: &str| String::from_utf8(Credential::new("id", text.as_bytes()).content).unwrap();
        for line_break in ["\n", "\r\n", "\n    ", " ", r"\n"] {
            let pasted = key.replace('\n', line_break);
            for pasted in [&pasted, pasted.trim_end(), &format!("\u{feff}\n{pasted}\n")] {
                assert_eq!(content(pasted), key, "{pasted:?}");
            }
        }
        for other in ["word\r\n", &format!("key: |\r\n{key}"), &format!("{key}\n{key}")] {
            assert_eq!(content(other), other);
        }
    }

    #[test]
    fn a_pem_key_is_mended_only_if_nothing_could_read_it() {
        let key = format!("{}\nDEK-Info: AES\n\nb3Bl\n-----END RSA PRIVATE KEY-----\n", PEM[0]);
        let content = |text: &str| String::from_utf8(Credential::new("id", text.as_bytes()).content).unwrap();
        for line_break in ["\n    ", r"\n"] {
            assert_eq!(content(&key.replace('\n', line_break)), key);
        }
        let readable = key.trim_end().replace('\n', "\r\n");
        assert_eq!(content(&readable), readable);
    }

    #[test]
    fn a_pkcs8_key_is_for_ssh_only_by_its_name() {
        let is_for_ssh = |filename| Credential::new(filename, PKCS8[0].as_bytes()).is_an_ssh_key();
        assert!(is_for_ssh("keys/id_rsa") && !is_for_ssh("tls.key"));
    }
}
