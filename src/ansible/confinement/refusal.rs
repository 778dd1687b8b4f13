//! Tells from a failure's text whether confinement may be its cause. The kernel says only "Permission denied".

use std::sync::LazyLock;

use regex::Regex;

pub(in crate::ansible) const ADVICE: &str = "This run is confined: in the provider's pod it has no token, cannot become \
    another user, and reaches only the system's files and its own folder, where $HOME and $TMPDIR are. To open a path, \
    start the provider with --allow-path DIR. To lift it all, use a ClusterProviderConfig with spec.confinement: Provider";

static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        // Not ssh's own "Permission denied (publickey)" and "Permission denied, please try again".
        r"permission denied($|[^ ,]| [^(])",
        "operation not permitted|no new privileges|out of pty devices|pseudo terminal",
        // How git and Ansible word a repository, a role or a file on this disk that they cannot read.
        "'(/|file:)[^']*' does not (appear to be a git repository|exist)|repository '/[^']*' not found",
        "file is not readable|could not read from local",
        // The clients of Kubernetes and AWS, without the pod's identity.
        "invalid kube-config file|service host/port is not set|unable to locate credentials",
    ];
    Regex::new(&format!("(?i){}", signs.join("|"))).expect("the patterns are fixed")
});

pub(in crate::ansible) fn is_refusal(failure: &str) -> bool {
    SIGNS.is_match(failure)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_cannot_be_read_is_a_refusal_and_one_that_a_host_rejects_is_not() {
        let rejected = "deploy@web: Permission denied (publickey).";
        assert!(is_refusal(&format!("Load key \"/keys/id\": Permission denied\r\n{rejected}")));
        assert!(!is_refusal(rejected) && !is_refusal("Permission denied, please try again."));
    }
}
