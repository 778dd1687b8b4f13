//! The values that a teardown aims with: those that were applied, whatever has become of the spec and the targets.

use finale_apis::{BlockReason, Blocker, Deletion, Finding, Fix, Reference, Risk, names};
use serde_json::{Map, Value, json};

use super::target::Target;
use crate::error::Error;
use crate::managed::context::Context;
use crate::managed::resource::{Object, RecordedValue, ReferenceValue};
use crate::managed::store::record::Content;
use crate::managed::store::{Record, RecordError};
use crate::text;

/// Why the record has no value for a named reference of the spec.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Gap {
    /// It was added or edited during the deletion, for the teardown to use.
    Repair,
    /// An apply may have used it, but the record was lost or restored.
    Lost,
    /// No apply has used it. Its live value may be someone else's, and so may the default that it replaces.
    Unapplied,
}

/// Without one of its values a teardown would aim at a default, so one that cannot be had blocks.
pub(crate) async fn applied_values(
    context: &Context,
    object: &Object,
    record: &mut Record,
) -> Result<Result<Vec<ReferenceValue>, Blocker>, RecordError> {
    let (mut values, mut unknown, mut read) = (Vec::new(), Vec::new(), Vec::new());
    let given = given(object);
    let as_given =
        |name: &str| Some(ReferenceValue { name: name.into(), value: given.get(name)?.clone(), is_secret: false });
    for recorded in &record.content.references {
        let Some(named) = recorded.named() else { continue };
        if !recorded.is_masked(&object.key, |key| context.registration(key).is_some()) {
            values.push(named);
        } else if let Some(value) = as_given(&named.name) {
            values.push(value);
        } else {
            unknown.push((named.name, format!("it was recorded masked, as {}", named.value)));
        }
    }
    let mut unapplied = Vec::new();
    for (position, reference) in object.references().iter().enumerate() {
        let Some((name, gap)) = reference.r#as.as_deref().zip(gap(object, &record.content, reference)) else {
            continue;
        };
        match as_given(name) {
            Some(value) => values.push(value),
            None if gap == Gap::Unapplied => {
                unknown.push((name.into(), "its reference was added after the last apply".into()));
                unapplied.push((position, name));
            }
            None => match read_live(context, object, reference).await {
                // It is not recorded, so that a repair can itself be corrected.
                Ok(value) if gap == Gap::Repair => values.extend(value.named()),
                Ok(value) => read.push(value),
                Err(cause) => unknown.push((name.into(), format!("it is not recorded, and cannot be read: {cause}"))),
            },
        }
    }
    if !unknown.is_empty() {
        return Ok(Err(blocker(object, &given, &unknown, &unapplied)));
    }
    // The checks must aim where the teardown did, even if the target changes or goes in between.
    if !read.is_empty() {
        values.extend(read.iter().filter_map(RecordedValue::named));
        record.content.references.extend(read);
        record.save().await?;
    }
    Ok(Ok(values))
}

/// There is none if the value is recorded, or nothing was made with any.
fn gap(object: &Object, record: &Content, reference: &Reference) -> Option<Gap> {
    let earlier = object.status.deletion.as_ref().and_then(|deletion| deletion.earlier_references.as_ref());
    if record.was_never_applied || record.references.iter().any(|old| old.reference.r#as == reference.r#as) {
        None
    } else if earlier.is_some_and(|earlier| !earlier.contains(&digest(reference))) {
        Some(Gap::Repair)
    } else {
        Some(if record.knows_all_references() { Gap::Unapplied } else { Gap::Lost })
    }
}

/// Notes the references that a deletion began with, for a write that is made anyway. Any other is then a repair.
pub(crate) fn note_earlier(deletion: &mut Deletion, object: &Object) {
    // A spec that does not decode hides its references.
    let Ok(spec) = &object.common else { return };
    let named: Vec<_> = spec.references.iter().filter(|reference| reference.r#as.is_some()).map(digest).collect();
    deletion.earlier_references.get_or_insert_with(|| named.clone()).retain(|earlier| named.contains(earlier));
}

/// It is stored, so it names its fields: a new one must not turn every reference into a repair.
fn digest(of: &Reference) -> String {
    text::digest(&(&of.api_version, &of.kind, &of.namespace, &of.name, &of.field_path, &of.r#as))
}

/// A target that is not Ready, or is being deleted, still tells its value.
async fn read_live(context: &Context, object: &Object, reference: &Reference) -> Result<RecordedValue, Error> {
    let target = Target::locate(context, object, reference).await?;
    let live = target.read(context).await?.ok_or_else(|| format!("{} does not exist", target.key))?;
    target
        .value(context, &live)
        .await?
        .ok_or_else(|| format!("it comes from {}, which {}", target.key, target.lack()).into())
}

/// The user's word on values. An annotation that is no JSON object gives none, and the block shows its form.
fn given(object: &Object) -> Map<String, Value> {
    object.annotation(names::APPLIED_VALUES).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// The placeholder is no JSON, so a command that is pasted unchanged aims nothing.
fn blocker(
    object: &Object,
    given: &Map<String, Value>,
    unknown: &[(String, String)],
    unapplied: &[(usize, &str)],
) -> Blocker {
    let fields = given.iter().map(|(name, value)| format!("{}: {value}", json!(name)));
    let fields: Vec<_> = fields.chain(unknown.iter().map(|(name, _)| format!("{}: VALUE", json!(name)))).collect();
    let annotation = format!("{}='{{{}}}'", names::APPLIED_VALUES, fields.join(", ").replace('\'', "\\u0027"));
    let causes = unknown.iter().map(|(name, cause)| format!("the applied value of {name:?} is unknown: {cause}"));
    let say = "Say what the teardown is to use, with JSON such as \"text\" for VALUE";
    let message = format!(
        "{}\n{say}: kubectl annotate --overwrite {} {annotation}{}",
        causes.clone().collect::<Vec<_>>().join("\n"),
        object.key.for_kubectl(),
        removal(object, unapplied).unwrap_or_default(),
    );
    // A merge patch would replace the whole list, and so drop a reference that was added since.
    let names = text::enumerate(unapplied.iter().map(|(_, name)| name), 10);
    let remove =
        format!("If the teardown aims right without them, remove the references that were never applied: {names}");
    Blocker::new(BlockReason::ValueUnknown, message)
        .with_findings(causes.map(Finding::new))
        .with_fixes([Fix::new(format!("{say}, in the annotation {annotation}"), Risk::None, None)])
        .with_fixes((!unapplied.is_empty()).then(|| Fix::new(remove, Risk::ProvesLess, None)))
}

/// The patch tests each name, so it removes no other reference if the list has changed.
fn removal(object: &Object, unapplied: &[(usize, &str)]) -> Option<String> {
    let steps = |(position, name): &(usize, &str)| {
        let path = format!("/spec/references/{position}");
        [json!({"op": "test", "path": format!("{path}/as"), "value": name}), json!({"op": "remove", "path": path})]
    };
    let patch: Vec<_> = unapplied.iter().rev().flat_map(steps).collect();
    (!patch.is_empty()).then(|| {
        format!(
            "\nOr, if the teardown aims right without it, remove what was never applied: \
             kubectl patch {} --type json -p '{}'",
            object.key.for_kubectl(),
            json!(patch).to_string().replace('\'', "\\u0027"),
        )
    })
}
