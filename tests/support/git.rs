//! Git repositories, and git's own HTTP server behind a password.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub fn write_files(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
}

pub struct Repository(pub PathBuf);

impl Repository {
    /// A repository with one commit on `main`.
    pub fn new(folder: PathBuf, files: &[(&str, &str)]) -> Self {
        let repository = Self(folder);
        repository.git(&["init", "--initial-branch=main"]);
        repository.commit(files);
        repository
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.0.display())
    }

    /// Returns the new commit.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        write_files(&self.0, files);
        self.git(&["add", "."]);
        self.git(&["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Adds another as a submodule, and commits that.
    pub fn add_submodule(&self, other: &Self, path: &str) {
        self.git(&["-c", "protocol.file.allow=always", "submodule", "add", &other.url(), path]);
        self.commit(&[]);
    }

    /// The fields of `forProvider` that run its `site.yml`.
    pub fn site(&self) -> Value {
        json!({"git": {"url": self.url()}, "playbook": "site.yml"})
    }

    pub fn git(&self, words: &[&str]) -> String {
        let mut git = Command::new("git");
        let output = git.current_dir(&self.0).env("GIT_CONFIG_GLOBAL", "/dev/null").args(words).output().unwrap();
        assert!(output.status.success(), "git {words:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Serves it on loopback, at `/.git`, to whoever signs in as `login` ("USER:PASSWORD").
    pub fn serve(&self, login: &str) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, root) = (listener.local_addr().unwrap(), self.0.clone());
        let expected = format!("Basic {}", BASE64_STANDARD.encode(login));
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|peer| drop(answer(&peer, &root, &expected)))
        });
        address
    }
}

/// Passes one request to `git http-backend`, as a CGI server does.
fn answer(mut peer: &TcpStream, root: &Path, authorization: &str) -> std::io::Result<()> {
    let mut request = BufReader::new(peer);
    let head: Vec<_> = request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("");
    let mut body = vec![0; header("Content-Length").parse().unwrap_or(0)];
    request.read_exact(&mut body)?;
    if header("Authorization") != authorization {
        return peer.write_all(b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"\r\n\r\n");
    }
    let words: Vec<_> = head[0].split(' ').collect();
    let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
    let mut git = Command::new("git");
    git.arg("http-backend").env("GIT_PROJECT_ROOT", root).env("GIT_HTTP_EXPORT_ALL", "1");
    git.envs([("REQUEST_METHOD", words[0]), ("PATH_INFO", path), ("QUERY_STRING", query)]);
    git.envs([("CONTENT_TYPE", header("Content-Type")), ("HTTP_CONTENT_ENCODING", header("Content-Encoding"))]);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    git.stdin.take().unwrap().write_all(&body)?;
    peer.write_all(&[b"HTTP/1.0 200 OK\r\n", &git.wait_with_output()?.stdout[..]].concat())
}
