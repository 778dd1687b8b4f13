//! The command lines of the three servers. They run in the sandbox's folder, and name its files by relative path.

use std::io;
use std::net::Ipv4Addr;
use std::process::Command;

use kube::Client;
use tokio::net::TcpSocket;

use super::Error;
use super::folder::{ADMIN_KUBECONFIG, AUDIT_LOG, AUDIT_POLICY, CERTIFICATE, KEY, TOKENS};

/// etcd asks for no credentials, so it listens in the private folder and not on a port. It insists on the `:0`.
const ETCD_SOCKET: &str = "unix://etcd.sock:0";

pub(super) fn etcd() -> Command {
    command(
        "etcd",
        &[
            ("data-dir", "etcd"),
            ("listen-client-urls", ETCD_SOCKET),
            ("advertise-client-urls", ETCD_SOCKET),
            ("listen-peer-urls", "unix://etcd-peer.sock:0"),
            ("enable-grpc-gateway", "false"),
            // A lone member would wait out a whole election before it leads.
            ("heartbeat-interval", "60"),
            ("election-timeout", "300"),
            // Its data goes with the sandbox.
            ("unsafe-no-fsync", "true"),
        ],
    )
}

pub(super) fn api_server(port: u16) -> Command {
    command(
        "kube-apiserver",
        &[
            ("etcd-servers", ETCD_SOCKET),
            ("bind-address", "127.0.0.1"),
            ("advertise-address", "127.0.0.1"),
            ("secure-port", &port.to_string()),
            ("permit-port-sharing", "true"),
            ("tls-cert-file", CERTIFICATE),
            ("tls-private-key-file", KEY),
            ("kubelet-client-certificate", CERTIFICATE),
            ("kubelet-client-key", KEY),
            ("token-auth-file", TOKENS),
            ("authorization-mode", "RBAC"),
            ("service-account-key-file", CERTIFICATE),
            ("service-account-signing-key-file", KEY),
            ("service-account-issuer", "https://kubernetes.default.svc"),
            ("service-cluster-ip-range", "10.0.0.0/24"),
            // It refuses to publish a loopback address as the endpoint of the Service `kubernetes`.
            ("endpoint-reconciler-type", "none"),
            ("audit-policy-file", AUDIT_POLICY),
            ("audit-log-path", AUDIT_LOG),
        ],
    )
}

pub(super) fn controller_manager() -> Command {
    command(
        "kube-controller-manager",
        &[
            ("kubeconfig", ADMIN_KUBECONFIG),
            ("secure-port", "0"),
            ("leader-elect", "false"),
            ("controllers", "garbagecollector,namespace,serviceaccount,clusterrole-aggregation"),
            ("kube-api-qps", "200"),
            ("kube-api-burst", "400"),
        ],
    )
}

fn command(program: &str, flags: &[(&str, &str)]) -> Command {
    let mut command = Command::new(program);
    command.args(flags.iter().map(|(flag, value)| format!("--{flag}={value}")));
    // More memory for less CPU, which these share with the playbooks.
    command.env("GOGC", "300");
    command
}

pub(super) async fn is_ready(client: &Client) -> bool {
    let mut request = http::Request::default();
    *request.uri_mut() = http::Uri::from_static("/readyz");
    client.request_text(request).await.is_ok()
}

/// A port for the API server, held so that nothing else takes it while the server starts.
pub(super) struct Port {
    pub(super) number: u16,
    _held: TcpSocket,
}

impl Port {
    pub(super) fn reserve() -> Result<Self, Error> {
        let reserve = || -> io::Result<Self> {
            let socket = TcpSocket::new_v4()?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            // Only after the bind, which could otherwise pick the port of another sandbox.
            socket.set_reuseport(true)?;
            Ok(Self { number: socket.local_addr()?.port(), _held: socket })
        };
        reserve().map_err(Error::cannot("find a free port on 127.0.0.1"))
    }
}
