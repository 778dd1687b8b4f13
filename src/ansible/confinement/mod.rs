//! What a confined run may reach. `python/finale_ansible/confinement/` has the kernel hold it to that.

mod reach;
mod refusal;
mod rules;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(super) use self::reach::{Lack, Reach, View};
pub(super) use self::refusal::{ADVICE, is_refusal};
pub(super) use self::rules::Rules;
use super::Options;

/// Programs, libraries and their settings. `/etc/resolv.conf` is often a link that leads elsewhere.
const SYSTEM: &str = "/bin /etc /etc/resolv.conf /lib /lib32 /lib64 /nix/store /opt /proc /sbin /sys /usr \
                      /var/lib/ca-certificates /var/lib/dpkg";
/// Within the provider's HOME: installed content, and the host keys that it vouches for.
const IN_HOME: &str = ".ansible/collections .ansible/roles .ssh/known_hosts";
/// What a program may need of the folder above its own.
const BESIDE_PROGRAMS: &str = "lib lib64 libexec";

/// The provider's variables that a confined run gets. These name files that it may therefore read.
const PATH_VARIABLES: &str = "PATH PYTHONPATH LD_LIBRARY_PATH SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE \
    CURL_CA_BUNDLE GIT_SSL_CAINFO ANSIBLE_CONFIG ANSIBLE_LIBRARY ANSIBLE_ROLE_PATH ANSIBLE_ROLES_PATH \
    ANSIBLE_COLLECTION_PATH ANSIBLE_COLLECTIONS_PATH";
const OTHER_VARIABLES: &str = "LANG TZ PYTHONUSERBASE HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy \
    ANSIBLE_FORKS ANSIBLE_TIMEOUT ANSIBLE_GALAXY_SERVER ANSIBLE_SSH_ARGS ANSIBLE_SSH_COMMON_ARGS ANSIBLE_SSH_EXTRA_ARGS";
/// Those of Ansible's general settings whose word it only looks up once a run has begun. Others may name a module.
const NAMING_SETTINGS: &str = "ANSIBLE_BECOME_METHOD ANSIBLE_BECOME_USER ANSIBLE_CALLBACKS_ENABLED ANSIBLE_GATHERING \
    ANSIBLE_HASH_BEHAVIOUR ANSIBLE_PYTHON_INTERPRETER ANSIBLE_REMOTE_USER ANSIBLE_STDOUT_CALLBACK ANSIBLE_STRATEGY LANG";
const BOOLEANS: &str = "true false yes no on off 1 0";

/// These may be kept in memory, as the volume of a Secret is, and every run needs them.
const PUBLIC: [&str; 6] =
    ["/etc/group", "/etc/hostname", "/etc/hosts", "/etc/passwd", "/etc/resolv.conf", "/etc/ssl/certs"];

/// Whether a confined run gets one of the provider's variables.
pub(super) fn inherits(name: &str, value: &str) -> bool {
    let is_switch = name.starts_with("ANSIBLE_") && is_among(BOOLEANS, &value.to_lowercase());
    is_switch || name.starts_with("LC_") || is_among(PATH_VARIABLES, name) || is_among(OTHER_VARIABLES, name)
}

/// Whether a tenant's variable may be set in a warm process, which is not confined: it can name no file outside that
/// process's own folder, and no code.
pub(super) fn is_harmless(name: &str, value: &str) -> bool {
    let is_word = !value.contains("..") && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.,".contains(c));
    let is_number = is_word && value.starts_with(|c: char| c.is_ascii_digit()) && value.parse::<f64>().is_ok();
    let is_plain = name.starts_with("ANSIBLE_") && (is_number || is_among(BOOLEANS, &value.to_lowercase()));
    is_plain || (is_word && (name.starts_with("LC_") || is_among(NAMING_SETTINGS, name)))
}

/// `trusted` is the part of the run's environment that no tenant has written, and `python` where Python's files are.
pub(super) fn rules(options: &Options, python: &[PathBuf], trusted: &BTreeMap<String, String>, folder: &Path) -> Rules {
    let named = |variable| trusted.get(variable).into_iter().flat_map(std::env::split_paths);
    let flags = [&options.roles_path, &options.collections_path].into_iter().flatten().flat_map(std::env::split_paths);
    let prefixes = named("PATH").filter_map(|programs| Some(programs.parent()?.to_owned()));
    let readable: Vec<_> = (SYSTEM.split(' ').map(PathBuf::from).chain(python.iter().cloned()).chain(flags))
        .chain(PATH_VARIABLES.split(' ').flat_map(named))
        .chain(prefixes.flat_map(|prefix| BESIDE_PROGRAMS.split(' ').map(move |name| prefix.join(name))))
        .chain(options.home.iter().flat_map(|home| IN_HOME.split(' ').map(|name| home.join(name))))
        .collect();

    let kubeconfigs = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let mounts = std::fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let closed = [options.work_dir.clone()].into_iter().chain(options.home.clone());
    let closed: Vec<_> =
        closed.chain(std::env::split_paths(&kubeconfigs)).chain(mounted_secrets(&mounts, &readable)).collect();
    Rules::new(readable, options.allowed_paths.iter().cloned().chain([folder.into()]), closed)
}

/// Each volume of a Secret, or only its keys if a run needs the rest.
fn mounted_secrets(mounts: &str, readable: &[PathBuf]) -> Vec<PathBuf> {
    let is_open = |volume: &PathBuf| readable.contains(volume) || PUBLIC.iter().any(|path| volume.starts_with(path));
    secret_volumes(mounts).flat_map(|at| if is_open(&at) { private_keys(&at) } else { vec![at] }).collect()
}

/// The mounts among the system's files that may be the volumes of Secrets.
fn secret_volumes(mounts: &str) -> impl Iterator<Item = PathBuf> {
    mounts.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, place, "tmpfs", ..] if ["/etc/", "/opt/", "/usr/"].iter().any(|root| place.starts_with(root)) => {
            Some(place.replace(r"\040", " ").into())
        }
        _ => None,
    })
}

/// A Secret that is mounted for its CA often has a key too, in PEM or in a binary key store.
fn private_keys(volume: &Path) -> Vec<PathBuf> {
    let files = volume.join("..data").read_dir().into_iter().flatten().flatten().map(|file| file.path());
    files.filter(|file| !std::fs::read_to_string(file).is_ok_and(|text| !text.contains("PRIVATE KEY"))).collect()
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|other| other == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confined_run_inherits_settings_and_no_login() {
        for (name, value) in [("PATH", "/bin"), ("LC_ALL", "C"), ("ANSIBLE_HOST_KEY_CHECKING", "True")] {
            assert!(inherits(name, value), "{name}");
        }
        for name in
            ["KUBECONFIG", "HOME", "AWS_ROLE_ARN", "SSH_AUTH_SOCK", "ANSIBLE_BECOME_PASS", "ANSIBLE_GALAXY_TOKEN"]
        {
            assert!(!inherits(name, "1234"), "{name}");
        }
    }

    #[test]
    fn no_variable_of_a_tenant_leads_a_warm_process_to_a_file() {
        assert!(is_harmless("ANSIBLE_STDOUT_CALLBACK", "community.general.yaml") && is_harmless("LANG", "C.UTF-8"));
        for value in ["/work/x", "..", "a:..", "~", "$HOME", "{{CWD}}"] {
            assert!(!is_harmless("ANSIBLE_STRATEGY", value), "{value}");
        }
        assert!(is_harmless("ANSIBLE_FORKS", "20") && !is_harmless("ANSIBLE_JINJA2_EXTENSIONS", "any.module"));
        assert!(!is_harmless("LD_PRELOAD", "x") && !is_harmless("PYTHONWARNINGS", "x"));
    }

    #[test]
    fn only_a_mount_in_memory_among_the_systems_files_is_taken_for_a_secret() {
        let mounts = "tmpfs /etc/my\\040keys tmpfs ro 0 0\n/dev/a /etc/ansible ext4 ro 0 0\ntmpfs /etc/hosts tmpfs rw 0 0\n\
                      tmpfs /sys/fs/cgroup tmpfs ro 0 0\n";
        assert_eq!(mounted_secrets(mounts, &[]), [Path::new("/etc/my keys")]);
    }

    #[test]
    fn of_a_secret_with_certificates_the_keys_stay_closed() {
        let volume = tempfile::tempdir().unwrap();
        let data = volume.path().join("..data");
        std::fs::create_dir(&data).unwrap();
        std::fs::write(data.join("ca.crt"), "-----BEGIN CERTIFICATE-----").unwrap();
        std::fs::write(data.join("tls.key"), "-----BEGIN EC PRIVATE KEY-----").unwrap();
        std::fs::write(data.join("keystore.p12"), [0x30, 0x82]).unwrap();
        let mut closed = private_keys(volume.path());
        closed.sort();
        assert_eq!(closed, [data.join("keystore.p12"), data.join("tls.key")]);
    }
}
