//! `finale package`, judged by crane, which reads images with the library that Crossplane uses. And the rest of a release.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::support::install::{IMAGE, RELEASE_TOOLS, helm};

static CRANE: LazyLock<PathBuf> = LazyLock::new(|| {
    let installing = finale::sandbox::conda_environment("crane", &["crane=0.21.6"]);
    tokio::runtime::Runtime::new().unwrap().block_on(installing).unwrap().join("bin/crane")
});

type Members = Vec<(String, Vec<u8>)>;

/// A folder in which the commands run.
struct Bench(TempDir);

impl Bench {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn finale(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_finale"));
        command.arg("package").args(words).current_dir(self.0.path());
        command
    }

    /// Builds `finale.xpkg`, on top of a runtime image if there is one, and returns its bytes.
    #[track_caller]
    fn package(&self, runtime: Option<&[u8]>) -> Vec<u8> {
        let mut command = self.finale(&["--output", "finale.xpkg"]);
        if let Some(runtime) = runtime {
            fs::write(self.path("runtime.tar"), runtime).unwrap();
            command.args(["--runtime-image", "runtime.tar"]);
        }
        succeeded(command.output().unwrap());
        succeeded(self.crane(&["validate", "--tarball", "finale.xpkg"]).output().unwrap());
        fs::read(self.path("finale.xpkg")).unwrap()
    }

    fn crane(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&*CRANE);
        command.args(words).current_dir(self.0.path());
        command
    }

    /// The filesystem of `finale.xpkg`, in the order in which Crossplane searches it.
    fn flattened(&self) -> Members {
        let package = File::open(self.path("finale.xpkg")).unwrap();
        members(&succeeded(self.crane(&["export", "-", "-"]).stdin(package).output().unwrap()))
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

#[track_caller]
fn succeeded(output: Output) -> Vec<u8> {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[track_caller]
fn refusal(mut command: Command, exit_code: i32) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(exit_code), "{message}");
    message
}

fn digest(content: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(content)))
}

fn builder<N: AsRef<Path>, C: AsRef<[u8]>>(members: &[(N, C)]) -> tar::Builder<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.as_ref().len() as u64);
        archive.append_data(&mut header, name, content.as_ref()).unwrap();
    }
    archive
}

fn tar<N: AsRef<Path>, C: AsRef<[u8]>>(members: &[(N, C)]) -> Vec<u8> {
    builder(members).into_inner().unwrap()
}

fn members(archive: &[u8]) -> Members {
    let read = |mut entry: tar::Entry<_>| {
        let mut content = Vec::new();
        entry.read_to_end(&mut content).unwrap();
        (String::from_utf8(entry.path_bytes().into()).unwrap(), content)
    };
    tar::Archive::new(archive).entries().unwrap().map(|entry| read(entry.unwrap())).collect()
}

/// The members of an image as Docker saves it: the configuration, the manifest, and then plain layers.
fn saved(layers: &[Vec<u8>]) -> Members {
    let names: Vec<_> = (0..layers.len()).map(|at| format!("{at}/layer.tar")).collect();
    let config = json!({
        "architecture": "arm64", "variant": "v8", "os": "linux", "created": "2026-01-02T03:04:05Z",
        "config": {"User": "2000", "Entrypoint": ["tini", "--", "finale"], "Labels": {"team": "platform"}},
        "rootfs": {"type": "layers", "diff_ids": layers.iter().map(|layer| digest(layer)).collect::<Vec<_>>()},
        "history": vec![json!({"created_by": "COPY"}); layers.len()],
    });
    let manifest = json!([{"Config": "config.json", "RepoTags": ["runtime:latest"], "Layers": names}]);
    let described = [("config.json", config), ("manifest.json", manifest)];
    let described = described.map(|(name, value)| (name.to_string(), value.to_string().into_bytes()));
    described.into_iter().chain(names.into_iter().zip(layers.to_vec())).collect()
}

fn two_layers() -> Vec<Vec<u8>> {
    vec![tar(&[("etc/motd", "old"), ("opt/collection/package.yaml", "not ours")]), tar(&[("etc/motd", "new")])]
}

/// The configuration of a saved image, and its layers as they are stored.
fn parts(image: &[u8]) -> (Value, Vec<Vec<u8>>) {
    let members = members(image);
    let member = |name: &Value| members.iter().find(|(found, _)| name == found).unwrap().1.clone();
    let manifest: Value = serde_json::from_slice(&member(&"manifest.json".into())).unwrap();
    let layers = manifest[0]["Layers"].as_array().unwrap().iter().map(member).collect();
    (serde_json::from_slice(&member(&manifest[0]["Config"])).unwrap(), layers)
}

fn documents(yaml: &[u8]) -> Vec<Value> {
    serde_saphyr::from_multiple(str::from_utf8(yaml).unwrap()).unwrap()
}

fn yaml_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { yaml_files(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")).collect()
}

/// `crossplane xpkg build` parses every YAML file under its root, and fails on any other kind, such as a ClusterRole.
#[test]
fn the_package_holds_just_what_crossplane_would_build_from_the_folder() {
    let bench = Bench::new();
    bench.package(None);
    let [(name, stream)] = <[_; 1]>::try_from(bench.flattened()).unwrap();
    assert_eq!(name, "package.yaml");

    let mut files = yaml_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("package"));
    let mut documented = include_str!("../../docs/how-to/install-with-crossplane.md").split_whitespace();
    let ignored = documented.find(|word| *word == "--ignore").and_then(|_| documented.next()).unwrap();
    files.retain(|file| !ignored.split(',').any(|name| file.ends_with(Path::new("package").join(name))));
    files.sort_by_key(|file| !file.ends_with("crossplane.yaml"));
    let in_folder: Vec<_> = files.iter().flat_map(|file| documents(&fs::read(file).unwrap())).collect();
    let packaged = documents(&stream);
    assert!(
        packaged == in_folder,
        "{files:?} must hold the metadata and the current CRDs, or be in the manual's --ignore"
    );

    let (metadata, crds) = packaged.split_first().unwrap();
    assert_eq!([&metadata["apiVersion"], &metadata["kind"]], ["meta.pkg.crossplane.io/v1", "Provider"]);
    assert_eq!(metadata["spec"]["capabilities"], json!(["safe-start"]));
    assert_eq!(json!(crds), json!(finale_apis::crds()));
}

#[test]
fn the_runtime_image_keeps_its_layers_and_its_configuration() {
    let (bench, runtime) = (Bench::new(), tar(&saved(&two_layers())));
    let (mut config, layers) = parts(&bench.package(Some(&runtime)));

    let mut lowest = Vec::new();
    GzDecoder::new(&*layers[0]).read_to_end(&mut lowest).unwrap();
    assert_eq!(lowest, two_layers()[0]);
    assert!(bench.flattened().contains(&("etc/motd".into(), "new".into())));

    config["rootfs"]["diff_ids"].as_array_mut().unwrap().pop();
    config["history"].as_array_mut().unwrap().pop();
    config["config"]["Labels"].as_object_mut().unwrap().retain(|label, _| !label.starts_with("io.crossplane.xpkg:"));
    assert_eq!(config, parts(&runtime).0);
}

/// Without an annotated layer, as after `crane push`, Crossplane 2 takes the first file of that name in any folder.
#[test]
fn crossplane_finds_our_stream_before_any_other_package_yaml() {
    let bench = Bench::new();
    bench.package(Some(&tar(&saved(&two_layers()))));
    let names = bench.flattened().into_iter().map(|(name, _)| name).filter(|name| name.ends_with("package.yaml"));
    assert_eq!(names.collect::<Vec<_>>(), ["package.yaml", "opt/collection/package.yaml"]);
}

#[test]
fn only_the_new_layer_is_labelled_as_the_base_when_a_package_is_packaged_again() {
    let bench = Bench::new();
    let mut earlier = saved(&two_layers());
    let stale = format!("io.crossplane.xpkg:{}", digest(b"an earlier package"));
    earlier[0].1 =
        String::from_utf8_lossy(&earlier[0].1).replace(r#""team""#, &format!(r#""{stale}":"base","team""#)).into();
    let first = bench.package(Some(&tar(&earlier)));
    let (config, layers) = parts(&bench.package(Some(&first)));

    let label = format!("io.crossplane.xpkg:{}", digest(layers.last().unwrap()));
    assert_eq!(config["config"]["Labels"], json!({"team": "platform", label: "base"}));
    let labelled = layers.iter().filter(|layer| Some(*layer) == layers.last()).count();
    assert_eq!(labelled, 1, "Crossplane refuses a package with two base layers");
    assert_eq!(layers[..2], parts(&first).1[..2], "gzipped layers keep their digests, so a registry can share them");
}

#[test]
fn the_same_image_gives_the_same_bytes_however_it_was_archived() {
    let mut runtime = saved(&two_layers());
    let first = Bench::new().package(Some(&tar(&runtime)));
    runtime.reverse();
    assert!(first == Bench::new().package(Some(&tar(&runtime))));

    // Two builds in one second would hide a timestamp.
    let (_, layers) = parts(&first);
    let mut top = Vec::new();
    GzDecoder::new(&*layers[2]).read_to_end(&mut top).unwrap();
    assert!(layers.iter().all(|layer| GzDecoder::new(&**layer).header().unwrap().mtime() == 0));
    for archive in [first, top] {
        for entry in tar::Archive::new(&*archive).entries().unwrap() {
            let header = entry.unwrap().header().clone();
            assert_eq!([header.mtime(), header.uid(), header.gid()].map(Result::unwrap), [0; 3]);
        }
    }
}

#[test]
fn a_repeated_layer_that_docker_saved_as_a_link_is_followed() {
    let mut layers = two_layers();
    layers.push(layers[0].clone());
    let mut runtime = builder(&saved(&layers)[..4]);
    let mut link = tar::Header::new_gnu();
    link.set_entry_type(tar::EntryType::Symlink);
    link.set_size(0);
    runtime.append_link(&mut link, "2/layer.tar", "../0/layer.tar").unwrap();

    let bench = Bench::new();
    bench.package(Some(&runtime.into_inner().unwrap()));
    assert!(bench.flattened().contains(&("etc/motd".into(), "old".into())));
}

#[test]
fn a_runtime_image_that_is_not_one_is_refused_by_name_and_the_old_package_stays() {
    let good = saved(&two_layers());
    let with = |at: usize, content: &[u8]| {
        let mut members = good.clone();
        members[at].1 = content.into();
        tar(&members)
    };
    let manifest = |images: Value| with(1, images.to_string().as_bytes());
    let image = json!({"Config": "config.json", "Layers": ["0/layer.tar"]});
    let whole = tar(&good);
    let cases = [
        ("it is not a tar archive", "FROM debian\n".repeat(100).into_bytes()),
        ("it has no manifest.json", Vec::new()),
        ("it has no manifest.json", two_layers().remove(0)),
        ("its manifest.json is not an image's", with(1, b"{}")),
        ("its manifest.json is larger than 8 MiB", with(1, &vec![b' '; 9 << 20])),
        ("it holds 0 images", manifest(json!([]))),
        ("it holds 2 images", manifest(json!([image, image]))),
        ("it has 1 layers, and its configuration lists 2", manifest(json!([image]))),
        ("it has no ../runtime.tar", manifest(json!([{"Config": "../runtime.tar", "Layers": []}]))),
        ("its config.json is not an image's", with(0, br#"{"config": 7}"#)),
        ("it has no 1/layer.tar", tar(&good[..3])),
        ("its layer 1/layer.tar is damaged", with(3, &good[2].1)),
        ("its layer 1/layer.tar is damaged", with(3, &[0x1f, 0x8b, 0])),
        ("its layer 1/layer.tar is damaged", whole[..whole.len() - 2000].to_vec()),
        ("it has 256 layers", tar(&saved(&vec![Vec::new(); 256]))),
    ];
    let bench = Bench::new();
    fs::write(bench.path("finale.xpkg"), "old").unwrap();
    let refuse = |runtime: &str, problem: &str| {
        let message = refusal(bench.finale(&["--output", "finale.xpkg", "--runtime-image", runtime]), 2);
        assert!(message.contains(&format!("{runtime} as the runtime image: {problem}")), "{problem}: {message}");
        assert!(message.contains("docker save"), "{message}");
    };
    refuse("finale:latest", "No such file");
    refuse(".", "it is not a regular file");
    for (problem, content) in cases {
        fs::write(bench.path("runtime.tar"), content).unwrap();
        refuse("runtime.tar", problem);
    }
    assert_eq!(fs::read(bench.path("finale.xpkg")).unwrap(), b"old");
    assert_eq!(bench.names(), ["finale.xpkg", "runtime.tar"]);
}

/// `finale package` under a shell's `ulimit`.
fn limited(bench: &Bench, limit: &str, words: &[&str]) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("trap '' XFSZ; ulimit {limit}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_finale")]);
    command.arg("package").args(words).current_dir(bench.0.path());
    command
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_package_and_no_draft() {
    let bench = Bench::new();
    fs::write(bench.path("finale.xpkg"), "old").unwrap();
    let message = refusal(limited(&bench, "-f 2", &["--output", "finale.xpkg"]), 1);
    assert!(message.contains("cannot write finale.xpkg: File too large"), "{message}");
    assert_eq!(fs::read(bench.path("finale.xpkg")).unwrap(), b"old");
    assert_eq!(bench.names(), ["finale.xpkg"]);
}

#[test]
fn an_output_that_is_no_regular_file_is_not_replaced() {
    let bench = Bench::new();
    std::os::unix::fs::symlink("elsewhere", bench.path("link")).unwrap();
    let message = refusal(bench.finale(&["--output", "link"]), 2);
    assert!(message.contains("--output link is not a regular file"), "{message}");
    assert!(bench.path("link").is_symlink());
}

#[test]
fn a_layer_larger_than_the_memory_allowed_is_packaged() {
    let bench = Bench::new();
    fs::write(bench.path("runtime.tar"), tar(&saved(&[tar(&[("large", vec![0; 64 << 20])])]))).unwrap();
    let mut command = limited(&bench, "-d 49152", &["--output", "finale.xpkg", "--runtime-image", "runtime.tar"]);
    // Each thread's stack counts against the limit.
    succeeded(command.env("TOKIO_WORKER_THREADS", "1").output().unwrap());
    succeeded(bench.crane(&["validate", "--tarball", "finale.xpkg"]).output().unwrap());
}

fn in_repository(program: &str) -> Command {
    let path = format!("{}:{}", RELEASE_TOOLS.display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("env");
    command.arg(program).env("PATH", path).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

#[test]
fn the_workflows_and_their_scripts_pass_the_linters() {
    let workflows = yaml_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join(".github/workflows"));
    assert!(workflows.iter().any(|path| path.ends_with("release.yml")));
    for linter in [in_repository("actionlint").args(workflows), in_repository("shellcheck").arg(".ci/pack")] {
        let output = linter.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    }
}

#[test]
fn a_release_has_the_package_the_binary_and_a_chart_that_knows_its_image() {
    let (bench, version) = (Bench::new(), env!("CARGO_PKG_VERSION"));
    let package = bench.package(Some(&tar(&saved(&two_layers()))));
    fs::write(bench.path("image.tar"), tar(&saved(&two_layers()))).unwrap();
    let pack = |tag: &str| {
        let mut pack = in_repository(".ci/pack");
        pack.args([tag, IMAGE, env!("CARGO_BIN_EXE_finale")]).args([bench.path("image.tar"), bench.path("dist")]);
        pack
    };
    assert!(refusal(pack("v0.0.0"), 1).contains(&format!("tag v{version}")));
    succeeded(pack(&format!("v{version}")).output().unwrap());

    let file = |ending: &str| bench.path(&format!("dist/finale-{version}{ending}"));
    assert!(fs::read(file(".xpkg")).unwrap() == package);
    let binary = fs::read(file(&format!("-linux-{}.tar.gz", std::env::consts::ARCH))).unwrap();
    let mut binary = tar::Archive::new(GzDecoder::new(&binary[..]));
    assert_eq!(&*binary.entries().unwrap().next().unwrap().unwrap().path_bytes(), b"finale");
    let chart = helm(&bench.path("no cluster"), &["template", file(".tgz").to_str().unwrap()]).succeeded();
    assert!(chart.contains(IMAGE));
    assert_eq!(chart.matches("\nkind: CustomResourceDefinition").count(), finale_apis::crds().len());
    assert_eq!(fs::read_to_string(bench.path("dist/SHA256SUMS")).unwrap().lines().count(), 3);
}
