//! What to add to a spec, for failures that Ansible, git or ssh word without knowing of one.

use super::confinement;

/// Signs in lower case, and what to do about any of them.
type Advice = (&'static [&'static str], &'static str);

const VAULT: Advice = (
    &["vault secrets", "vault password", "undecryptable", "decryption failed"],
    "This vault's password must be in a credential of the ProviderConfig, such as {filename: vault-password, ...}, which \
     ansible.cfg names, or else its vars: {key: ANSIBLE_VAULT_PASSWORD_FILE, value: vault-password}",
);
const ROLE: Advice = (
    &["the role '"],
    "Correct the role's name, or list it in the repository's requirements.yml, or in the ProviderConfig's requirements",
);
const SUDO: Advice = (
    &["missing sudo password", "incorrect sudo password", "sudo: a password is required"],
    "Set ansible_become_password in a var file from a Secret",
);
const KEY: Advice = (
    &["permission denied (publickey"],
    "Put an SSH key that it accepts in a credential of the ProviderConfig, such as {filename: id_ed25519, ...}, with a \
     passphraseSecretRef if the key is locked",
);
/// How ssh names the other end of a proxy, whose own complaint it discards.
const JUMP: Advice = (
    &["unknown port 65535"],
    "Check that the jump host is up and reaches this host, that it accepts one of the ProviderConfig's SSH keys and, if \
     you check host keys, that your known_hosts has its key",
);
const GIT_HOST_KEY: Advice = (
    &["host key verification failed"],
    "Put the server's key, as ssh-keyscan prints it, in a credential of the ProviderConfig: {filename: known_hosts, ...}",
);
const GIT_PASSWORD: Advice = (
    &["could not read username", "authentication failed for"],
    "Put a line such as https://USER:TOKEN@HOST in a credential of the ProviderConfig: {filename: .git-credentials, ...}",
);

pub(super) fn for_an_install(failure: &str, was_confined: bool) -> Option<&'static str> {
    first(&[KEY, GIT_HOST_KEY, GIT_PASSWORD], failure, was_confined)
}

pub(super) fn for_a_run(failure: &str, was_confined: bool) -> Option<&'static str> {
    first(&[VAULT, ROLE, SUDO, KEY, JUMP], failure, was_confined)
}

fn first(advice: &[Advice], failure: &str, was_confined: bool) -> Option<&'static str> {
    if was_confined && confinement::is_refusal(failure) {
        return Some(confinement::ADVICE);
    }
    let failure = failure.to_lowercase();
    advice.iter().find(|(signs, _)| signs.iter().any(|sign| failure.contains(sign))).map(|(_, advice)| *advice)
}
