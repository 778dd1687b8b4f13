//! Imports point one way: between the layers, and between the files of each folder.

#![allow(clippy::unwrap_used, reason = "a source that cannot be read should panic")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use syn::visit::{self, Visit};
use syn::{Item, UseTree, Visibility};

/// The children of a module, lowest first. Each may import only from the lines above its own.
const LAYERS: [(&str, &[&str]); 2] = [
    ("", &["error text testing", "k8s sandbox", "managed", "ansible dependents", "provider", "cli"]),
    ("managed", &["resource", "permits settings store", "client", "context", "reconcile", "controller"]),
];

/// A module's path from the root, as in `["managed", "store"]`.
type Module = Vec<String>;
/// The modules that each file imports from.
type Imports = BTreeMap<Module, BTreeSet<Module>>;

#[test]
fn each_layer_imports_only_from_those_above() {
    for (parent, from, to) in between_siblings(&rust_imports("src")) {
        let Some((_, layers)) = LAYERS.iter().find(|(name, _)| *name == parent) else { continue };
        let layer = |name: &str| layers.iter().position(|layer| layer.split(' ').any(|other| other == name));
        assert!(layer(&to).is_some() && layer(&to) < layer(&from), "in {parent:?}, {from} imports {to}");
    }
}

#[test]
fn no_files_or_folders_import_each_other_but_a_module_and_its_children() {
    let [python, probe] =
        ["finale_ansible", "finale_probe"].map(|it| python_imports(&format!("src/ansible/python/{it}")));
    let found = [rust_imports("src"), rust_imports("apis/src"), python, probe].map(|imports| circles(&imports));
    assert_eq!(found.concat(), [""; 0], "these imports are on a circle");
}

#[test]
fn a_circle_is_found_behind_a_re_export_and_between_folders() {
    let root = tempfile::tempdir().unwrap();
    for (file, source) in [
        ("lib.rs", "pub use self::a::one::One;"),
        ("a/mod.rs", ""),
        ("a/one.rs", "pub struct One;"),
        ("a/two.rs", "fn two() { super::super::b::b() }"),
        ("b.rs", "use crate::{One};"),
    ] {
        fs::create_dir_all(root.path().join("a")).unwrap();
        fs::write(root.path().join(file), source).unwrap();
    }
    assert_eq!(circles(&rust_imports(root.path())), ["/a -> b", "/b -> a"]);
}

/// Each import, as the folder that holds both ends, and its two children. A circle of files is one of such siblings.
fn between_siblings(imports: &Imports) -> BTreeSet<(String, String, String)> {
    let pairs = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    let siblings = |(from, to): (&Module, &Module)| {
        let depth = from.iter().zip(to).position(|(ours, theirs)| ours != theirs)?;
        Some((from[..depth].join("/"), from[depth].clone(), to[depth].clone()))
    };
    pairs.filter_map(siblings).collect()
}

fn circles(imports: &Imports) -> Vec<String> {
    let edges = between_siblings(imports);
    let leads_back = |(parent, from, to): &&(String, String, String)| {
        let (mut reached, mut frontier) = (BTreeSet::new(), vec![to]);
        while let Some(at) = frontier.pop() {
            let next = edges.iter().filter(|edge| (&edge.0, &edge.1) == (parent, at)).map(|edge| &edge.2);
            frontier.extend(next.filter(|next| reached.insert(*next)));
        }
        reached.contains(from)
    };
    edges.iter().filter(leads_back).map(|(parent, from, to)| format!("{parent}/{from} -> {to}")).collect()
}

/// The text of each file below a folder, by its module.
fn sources(folder: &Path, extension: &str) -> BTreeMap<Module, String> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        if path.is_dir() {
            let inner = sources(&path, extension).into_iter();
            found.extend(inner.map(|(module, text)| ([vec![name.clone()], module].concat(), text)));
        } else if path.extension().is_some_and(|it| it == extension) {
            let is_the_folder = ["mod", "lib", "__init__"].contains(&name.as_str());
            found.insert(if is_the_folder { Vec::new() } else { vec![name] }, fs::read_to_string(path).unwrap());
        }
    }
    found
}

/// The file that a path leads into.
fn file_of<T>(files: &BTreeMap<Module, T>, path: &[String]) -> Module {
    (0..=path.len()).rev().map(|depth| path[..depth].to_vec()).find(|module| files.contains_key(module)).unwrap()
}

fn python_imports(package: &str) -> Imports {
    let name = package.rsplit('/').next().unwrap();
    let import = Regex::new(&format!(r"(?m)^\s*from (\.+|{name}\.?)([\w.]*) import (\([^)]*\)|.*)")).unwrap();
    let files = sources(Path::new(package), "py");
    let imports_of = |module: &Module, text| {
        let is_package = Path::new(package).join(module.join("/")).is_dir();
        let paths = import.captures_iter(text).flat_map(|found| {
            let [start, within, names] = found.extract().1;
            let depth = if start.starts_with('.') { module.len() + usize::from(is_package) - start.len() } else { 0 };
            let base = [module[..depth].to_vec(), within.split_terminator('.').map(Into::into).collect()].concat();
            let names = names.split([',', '(', ')']).filter_map(|name| name.split_whitespace().next());
            names.map(move |name| [base.clone(), vec![name.into()]].concat())
        });
        paths.map(|path| file_of(&files, &path)).collect()
    };
    files.iter().map(|(module, text)| (module.clone(), imports_of(module, text))).collect()
}

fn rust_imports(root: impl AsRef<Path>) -> Imports {
    let read = |(module, text): (Module, String)| {
        let mut paths = Paths { module: module.clone(), ..Paths::default() };
        paths.visit_file(&syn::parse_file(&text).unwrap());
        (module, paths)
    };
    let files: BTreeMap<_, _> = sources(root.as_ref(), "rs").into_iter().map(read).collect();
    let origin = |path: &Module| {
        let mut path = path.clone();
        loop {
            let file = file_of(&files, &path);
            match path.get(file.len()).and_then(|name| files[&file].re_exports.get(name)) {
                Some(source) => path.clone_from(source),
                None => return file,
            }
        }
    };
    files.iter().map(|(module, paths)| (module.clone(), paths.named.iter().map(origin).collect())).collect()
}

/// The paths into its own crate that a file names.
#[derive(Default)]
struct Paths {
    module: Module,
    named: Vec<Module>,
    /// Another file can reach these through this one, by their last name.
    re_exports: BTreeMap<String, Module>,
}

impl Paths {
    fn note(&mut self, written: &[String]) -> Option<&Module> {
        let mut path = match written.first()?.as_str() {
            "crate" => Vec::new(),
            "self" | "super" => self.module.clone(),
            _ => return None,
        };
        for segment in written {
            match segment.as_str() {
                "crate" | "self" => {}
                "super" => drop(path.pop()),
                _ => path.push(segment.clone()),
            }
        }
        Some(self.named.push_mut(path))
    }

    fn note_tree(&mut self, mut written: Module, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => self.note_tree([written, vec![path.ident.to_string()]].concat(), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.note_tree(written.clone(), tree)),
            UseTree::Glob(_) => drop(self.note(&written)),
            UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
                written.push(ident.to_string());
                if let Some(path) = self.note(&written).cloned() {
                    self.re_exports.entry(ident.to_string()).or_insert(path);
                }
            }
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(import) => self.note_tree(Vec::new(), &import.tree),
            Item::Mod(inline) if inline.content.is_some() => {
                // What a file's tests import is no part of what it offers.
                let re_exports = self.re_exports.clone();
                self.module.push(inline.ident.to_string());
                visit::visit_item(self, item);
                self.module.pop();
                self.re_exports = re_exports;
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(&path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>());
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &Visibility) {}
}
