//! A PostgreSQL server on loopback, which asks for passwords and ends with the test.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::{World, eventually, output_of};

/// The shell is its PID namespace's first process, so the server ends when the test's end of the pipe closes.
const SERVE: &str = r#""$@" & read -r _"#;

pub struct Postgres {
    server: Child,
    pub port: u16,
    /// The folder of `psql`.
    pub tools: PathBuf,
}

impl Postgres {
    /// `password` is that of the superuser, `postgres`.
    pub fn start(world: &World, password: &str) -> Self {
        let (tools, folder) = (world.conda("postgres", &["postgresql=18.6"]).join("bin"), world.scratch("postgres"));
        std::fs::write(folder.join("password"), password).unwrap();
        // PostgreSQL refuses to run as root.
        let as_nobody = || {
            let mut command = Command::new("unshare");
            command.args(["--map-user=nobody", "--ipc", "--pid", "--kill-child"]).current_dir(&folder);
            command
        };
        let settings = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--no-locale", "--no-sync"];
        output_of(as_nobody().arg(tools.join("initdb")).args(settings).arg("data"));

        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let mut serve = as_nobody();
        serve.args(["sh", "-c", SERVE, "sh"]).arg(tools.join("postgres"));
        serve.args(["-D", "data", "-F", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        // The default would leave files in /dev/shm.
        serve.arg("--dynamic_shared_memory_type=mmap");
        let log = folder.join("log");
        let server = serve.stdin(Stdio::piped()).stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        eventually("PostgreSQL is ready", || {
            let log = std::fs::read_to_string(&log).unwrap();
            assert!(!log.contains("FATAL"), "{log}");
            log.contains("ready to accept connections")
        });
        Self { server, port, tools }
    }

    /// Signs in and asks. An error is what `psql` says.
    pub fn query(&self, user: &str, password: &str, sql: &str) -> Result<String, String> {
        let mut psql = Command::new(self.tools.join("psql"));
        psql.args(["-XAtw", "-h", "127.0.0.1", "-p", &self.port.to_string(), "-U", user, "-c", sql, "postgres"]);
        let output = psql.env("PGPASSWORD", password).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().into();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        drop(self.server.wait());
    }
}
