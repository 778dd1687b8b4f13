//! Programs that some tests need beside the sandbox's, installed once into the user's cache.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{ProviderProcess, World, write_files};

impl World {
    /// The prefix of an environment with pinned conda-forge packages.
    pub fn conda(&self, name: &str, packages: &[&str]) -> PathBuf {
        let installed = self.runtime.block_on(finale::sandbox::conda_environment(name, packages));
        installed.unwrap_or_else(|error| panic!("{error}"))
    }

    /// The folder of programs of an ansible-core from pip, which has versions that conda-forge lacks.
    pub fn ansible(&self, version: &str, python: &str) -> PathBuf {
        self.pip(&format!("ansible-{version}"), python, &[&format!("ansible-core=={version}")])
    }

    /// The same, with the libraries that `network_cli` and `expect` need.
    pub fn ansible_with_extras(&self) -> PathBuf {
        let packages = ["ansible-core==2.20.3", "ansible-pylibssh==1.4.0", "pexpect==4.9.0"];
        self.pip("ansible-2.20.3-pylibssh-1.4.0-pexpect-4.9.0", "3.14.8", &packages)
    }

    /// The folder of programs of an environment with pinned Python packages. Its name must change with them.
    pub fn pip(&self, name: &str, python: &str, packages: &[&str]) -> PathBuf {
        let prefix = self.conda(name, &[&format!("python={python}"), "pip"]);
        let marker = File::options().append(true).create(true).open(prefix.join(".pip")).unwrap();
        marker.lock().unwrap();
        if marker.metadata().unwrap().len() == 0 {
            let mut pip = Command::new(prefix.join("bin/python"));
            output_of(pip.args(["-I", "-m", "pip", "install"]).args(packages));
            fs::write(prefix.join(".pip"), name).unwrap();
        }
        prefix.join("bin")
    }

    /// The text as a whole vault.
    pub fn vault(&self, text: &str, password: &str) -> String {
        let folder = self.scratch("vault");
        write_files(&folder, &[("text", text), ("password", password)]);
        let mut vault = Command::new("ansible-vault");
        vault.args(["encrypt", "--vault-password-file=password", "--output=-", "text"]).current_dir(&folder);
        output_of(vault.env("PATH", self.sandbox().path()).env("HOME", &folder))
    }

    /// The same as the value of a variable.
    pub fn vaulted(&self, name: &str, text: &str, password: &str) -> String {
        self.vault(text, password).lines().fold(format!("{name}: !vault |\n"), |all, line| format!("{all}  {line}\n"))
    }

    /// Starts the provider with folders of programs first on its PATH.
    #[must_use]
    pub fn start_with_tools(&self, folders: &[&Path]) -> ProviderProcess {
        self.start_with(|command| self.put_first_on_path(command, folders))
    }

    pub fn put_first_on_path(&self, command: &mut Command, folders: &[impl AsRef<Path>]) {
        let folders = folders.iter().map(|folder| folder.as_ref().into());
        let path = std::env::join_paths(folders.chain(std::env::split_paths(self.sandbox().path())));
        command.env("PATH", path.unwrap());
        // On a busy machine, sshd may take longer to answer than the 10 seconds that Ansible gives it.
        command.env("ANSIBLE_TIMEOUT", "120");
    }
}

/// Debian's, since conda-forge's Prometheus comes without it.
pub fn promtool() -> PathBuf {
    output_of(Command::new("sh").args(["-c", include_str!("promtool.sh")])).trim_end().into()
}

/// What a command that must succeed prints.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
