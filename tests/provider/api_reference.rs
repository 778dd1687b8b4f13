//! The files that are generated from the API's types: the packaged CRDs, and `docs/reference/api.md`.

use std::fmt::Write;
use std::path::Path;

use serde_json::{Value, json};

const REWRITE: &str = "FINALE_REWRITE=1 cargo test --test provider api_reference";

#[test]
fn the_package_has_the_crds_that_the_types_generate() {
    let printed = std::process::Command::new(env!("CARGO_BIN_EXE_finale")).arg("crds").output().unwrap();
    assert!(printed.status.success());
    keep_in_step("package/crds/crds.yaml", &printed.stdout);
}

#[test]
fn the_reference_has_the_fields_that_the_types_generate() {
    let text = format!(
        "# API reference\n\nGenerated from the API's types by `{REWRITE}`. `kubectl explain` shows the same.\n\n\
         A field in **bold** is required where its parent is set. Each shape is described once, where it first \
         occurs. A field that says \"as\" has the fields of the one that it names, but for those listed below it.\n"
    );
    let mut reference = Reference { text, ..Reference::default() };
    finale_apis::crds().iter().for_each(|crd| reference.add_kind(&json!(crd.spec)));
    keep_in_step("docs/reference/api.md", reference.text.as_bytes());
}

fn keep_in_step(file: &str, generated: &[u8]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("FINALE_REWRITE").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == generated, "{file} is out of date; run: {REWRITE}");
}

#[derive(Default)]
struct Reference {
    text: String,
    /// The heading of the kind that is being described.
    kind: String,
    /// The mappings that were described: the kind, the path and the schema of each.
    shapes: Vec<(String, String, Value)>,
}

impl Reference {
    fn add_kind(&mut self, crd: &Value) {
        let schema = &crd["versions"][0]["schema"]["openAPIV3Schema"];
        let [kind, scope, group, version] =
            [&crd["names"]["kind"], &crd["scope"], &crd["group"], &crd["versions"][0]["name"]].map(text);
        self.kind = format!("{kind} ({})", if scope == "Cluster" { "cluster" } else { "namespaced" });
        let description = text(&schema["description"]);
        write!(self.text, "\n## {}\n\n`{group}/{version}`. {description}\n\n", self.kind).unwrap();
        self.text += "| Field | Type | Description |\n|---|---|---|\n";
        for name in fields(schema) {
            self.add_field(name, schema, name);
        }
    }

    fn add_field(&mut self, path: &str, parent: &Value, name: &str) {
        let field = &parent["properties"][name];
        let (shape, inner) = match &field["items"] {
            Value::Null => (field, path.to_owned()),
            items => (items, format!("{path}[]")),
        };
        let model = self.model(shape);
        let mut notes = vec![text(&field["description"])];
        notes.extend(field.get("default").map(|default| format!("Default: `{default}`.")));
        let mut r#type = type_of(field);
        if let Some((kind, path, model)) = &model {
            r#type += &format!(", as `{path}`");
            if *kind != self.kind {
                r#type += &format!(" of {kind}");
            }
            let lacking = fields(model).filter(|name| shape["properties"][name].is_null());
            notes.extend(lacking.map(|name| format!("It has no `{name}`.")));
        }
        let shown = if is_required(parent, name) { format!("**`{path}`**") } else { format!("`{path}`") };
        writeln!(self.text, "| {shown} | {type} | {} |", notes.join(" ").trim()).unwrap();

        let model = model.map(|(_, _, model)| model).unwrap_or_default();
        for name in fields(shape).filter(|name| !has_same(shape, &model, name)) {
            self.add_field(&format!("{inner}.{name}"), shape, name);
        }
        if fields(shape).count() > 1 {
            self.shapes.push((self.kind.clone(), inner, shape.clone()));
        }
    }

    /// The earlier mapping that has most in common with a shape, if it is the same or enough alike to help.
    fn model(&self, shape: &Value) -> Option<(String, String, Value)> {
        let common = |model: &Value| fields(shape).filter(|name| has_same(shape, model, name)).count();
        let is_alike = |model: &Value| {
            let (own, its) = (fields(shape).count(), fields(model).count());
            common(model) >= 2 && common(model) * 2 >= own && (own >= its || common(model) > 2)
        };
        let alike = self.shapes.iter().filter(|(_, _, model)| is_alike(model));
        alike.rev().max_by_key(|(_, _, model)| common(model)).cloned()
    }
}

fn fields(shape: &Value) -> impl Iterator<Item = &str> {
    shape["properties"].as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str))
}

fn is_required(shape: &Value, name: &str) -> bool {
    shape["required"].as_array().is_some_and(|names| names.contains(&name.into()))
}

fn has_same(shape: &Value, model: &Value, name: &str) -> bool {
    shape["properties"][name] == model["properties"][name] && is_required(shape, name) == is_required(model, name)
}

fn type_of(field: &Value) -> String {
    match (field["enum"].as_array(), field["type"].as_str()) {
        (Some(values), _) => {
            let values: Vec<_> = values.iter().filter_map(Value::as_str).map(|value| format!("`{value}`")).collect();
            values.join(", ")
        }
        (_, Some("array")) => format!("list of {}", type_of(&field["items"])),
        (_, Some("string")) if field["format"] == "date-time" => "time".into(),
        (_, name) => name.unwrap_or("any").into(),
    }
}

/// A text for one cell of a table.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|").replace('*', "\\*").replace('<', "\\<")
}
