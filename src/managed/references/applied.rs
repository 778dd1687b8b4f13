//! The values that a teardown aims with: those that were applied, whatever has become of the spec and the targets.

use finale_apis::{Blocker, Reference, names};
use serde_json::{Map, Value, json};

use super::{RecordedValue, ReferenceValue, Target};
use crate::managed::Object;
use crate::managed::controller::Controller;
use crate::managed::phrases::VALUE_UNKNOWN;
use crate::managed::record::{Content, Record, RecordError};

/// Without one of its values a teardown would aim at a default, so one that cannot be had blocks.
pub(in crate::managed) async fn applied_values(
    controller: &Controller,
    object: &Object,
    record: &mut Record,
) -> Result<Result<Vec<ReferenceValue>, Blocker>, RecordError> {
    let (mut values, mut unknown, mut read) = (Vec::new(), Vec::new(), Vec::new());
    let given = given(object);
    let as_given =
        |name: &str| Some(ReferenceValue { name: name.into(), value: given.get(name)?.clone(), is_secret: false });
    for recorded in &record.content.references {
        let Some(named) = recorded.named() else { continue };
        if !recorded.is_masked(controller, object) {
            values.push(named);
        } else if let Some(value) = as_given(&named.name) {
            values.push(value);
        } else {
            unknown.push((named.name, format!("it was recorded masked, as {}", named.value)));
        }
    }
    for (name, reference) in unrecorded(object, &record.content) {
        match as_given(name) {
            Some(value) => values.push(value),
            None => match read_live(controller, object, reference).await {
                Ok(value) => read.push(value),
                Err(cause) => unknown.push((name.into(), format!("it is not recorded, and cannot be read: {cause}"))),
            },
        }
    }
    if !unknown.is_empty() {
        return Ok(Err(blocker(object, &given, &unknown)));
    }
    // The checks must aim where the teardown did, even if the target changes or goes in between.
    if !read.is_empty() {
        values.extend(read.iter().filter_map(RecordedValue::named));
        record.content.references.extend(read);
        record.save().await?;
    }
    Ok(Ok(values))
}

/// The references of the spec that an apply may have used, although the record has no value of their name.
fn unrecorded<'a>(object: &'a Object, record: &Content) -> Vec<(&'a str, &'a Reference)> {
    let is_recorded = |new: &Reference| record.references.iter().any(|old| old.reference.r#as == new.r#as);
    let references = object.references().iter().filter(|new| !record.knows_all_references() && !is_recorded(new));
    references.filter_map(|reference| Some((reference.r#as.as_deref()?, reference))).collect()
}

/// A target that is not Ready, or is being deleted, still tells its value.
async fn read_live(controller: &Controller, object: &Object, reference: &Reference) -> Result<RecordedValue, String> {
    let target = Target::locate(controller, object, reference).await?;
    let live = target.read(controller).await?.ok_or_else(|| format!("{} does not exist", target.key))?;
    target.value(controller, &live).await?.ok_or_else(|| format!("it comes from {}", target.lack()))
}

/// The user's word on values. An annotation that is no JSON object gives none, and the block shows its form.
fn given(object: &Object) -> Map<String, Value> {
    object.annotation(names::APPLIED_VALUES).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// The placeholder is no JSON, so a command that is pasted unchanged aims nothing.
fn blocker(object: &Object, given: &Map<String, Value>, unknown: &[(String, String)]) -> Blocker {
    let causes = unknown.iter().map(|(name, cause)| format!("the applied value of {name:?} is unknown: {cause}\n"));
    let fields = given.iter().map(|(name, value)| format!("{}: {value}", json!(name)));
    let fields: Vec<_> = fields.chain(unknown.iter().map(|(name, _)| format!("{}: VALUE", json!(name)))).collect();
    let message = format!(
        "{}Say what the teardown is to use, with JSON such as \"text\" for VALUE: \
         kubectl annotate --overwrite {} {}='{{{}}}'",
        causes.collect::<String>(),
        object.key.for_kubectl(),
        names::APPLIED_VALUES,
        fields.join(", ").replace('\'', "\\u0027"),
    );
    Blocker::new(VALUE_UNKNOWN, message)
}
