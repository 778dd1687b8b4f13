//! The sandbox's private folder, and the credentials in it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rcgen::{Certificate, CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Error, SERVICE_ADDRESS};

pub(super) const CERTIFICATE: &str = "tls.crt";
pub(super) const KEY: &str = "tls.key";
pub(super) const TOKENS: &str = "tokens.csv";
pub(super) const AUDIT_POLICY: &str = "audit-policy.json";
pub(super) const AUDIT_LOG: &str = "audit.log";
pub(super) const ADMIN_KUBECONFIG: &str = "admin.kubeconfig";
pub(crate) const PROVIDER_USER: &str = "provider";

pub(super) struct Folder {
    pub(super) root: PathBuf,
    pub(super) admin_kubeconfig: PathBuf,
    pub(super) provider_kubeconfig: PathBuf,
    pub(super) audit_log: PathBuf,
}

impl Folder {
    /// Makes an empty folder that only this user can enter. The caller sees to its removal.
    pub(super) fn create() -> Result<Self, Error> {
        let made = tempfile::Builder::new().prefix("finale-").permissions(Permissions::from_mode(0o700)).tempdir();
        let root = made.map_err(Error::cannot("make a temporary folder"))?.keep();
        Ok(Self {
            admin_kubeconfig: root.join(ADMIN_KUBECONFIG),
            provider_kubeconfig: root.join("provider.kubeconfig"),
            audit_log: root.join(AUDIT_LOG),
            root,
        })
    }

    /// Writes what the API server on `port` and its two users need to trust each other.
    pub(super) fn write_credentials(&self, port: u16) -> Result<(), Error> {
        let (certificate, key) = loopback_certificate().map_err(Error::cannot("make a certificate"))?;
        self.write(CERTIFICATE, certificate.pem())?;
        self.write(KEY, key.serialize_pem())?;

        let (admin, provider) = (Uuid::new_v4(), Uuid::new_v4());
        self.write(TOKENS, format!("{admin},admin,1,system:masters\n{provider},{PROVIDER_USER},2\n"))?;
        self.write(&self.admin_kubeconfig, self.kubeconfig(port, admin))?;
        self.write(&self.provider_kubeconfig, self.kubeconfig(port, provider))?;
        self.write(AUDIT_POLICY, audit_policy())
    }

    fn kubeconfig(&self, port: u16, token: Uuid) -> Value {
        let server = format!("https://127.0.0.1:{port}");
        let authority = self.root.join(CERTIFICATE).display().to_string();
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": {"server": server, "certificate-authority": authority}}],
            "users": [{"name": "sandbox", "user": {"token": token.to_string()}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        })
    }

    fn write(&self, file: impl AsRef<Path>, content: impl ToString) -> Result<(), Error> {
        let file = self.root.join(file);
        fs::write(&file, content.to_string()).map_err(Error::cannot(format!("write {}", file.display())))
    }
}

/// Each watch costs a handshake, and one with P-256 takes a fraction of the CPU of rcgen's default curve.
fn loopback_certificate() -> Result<(Certificate, KeyPair), rcgen::Error> {
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    Ok((CertificateParams::new(["127.0.0.1".to_owned(), SERVICE_ADDRESS.to_string()])?.self_signed(&key)?, key))
}

fn audit_policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            {"level": "Metadata", "users": [PROVIDER_USER]},
            // A provider that `finale install` has set up.
            {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
            {"level": "None"},
        ],
    })
}
