//! Which objects the arguments name, read as kubectl reads them.

use std::sync::LazyLock;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;

use super::listing::Listing;
use super::{Failure, kinds};
use crate::k8s::Kind;
use crate::managed::Object;
use crate::text;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum BadQuery {
    #[error("name one object, as KIND/NAME or KIND NAME")]
    NotOneObject,
    #[error("{word:?} is no kind that Finale manages; write KIND/NAME with one of {known}")]
    UnknownKind { word: String, known: String },
}

pub(super) struct Query {
    /// Without a group, a word may name the kinds of several.
    pub kinds: Vec<&'static Kind>,
    pub name: Option<String>,
}

impl Query {
    /// Takes nothing, `KIND`, `KIND/NAME` or `KIND NAME`.
    pub fn parse(first: Option<&str>, second: Option<&str>) -> Result<Self, BadQuery> {
        let (word, name) = match (first.and_then(|first| first.split_once('/')), second) {
            (Some((word, name)), None) if !name.is_empty() => (Some(word), Some(name)),
            (Some(_), _) => return Err(BadQuery::NotOneObject),
            (None, name) => (first, name),
        };
        let all = kinds::MANAGED.iter();
        let kinds: Vec<_> = all.clone().filter(|kind| word.is_none_or(|word| is_called(kind, word))).collect();
        if kinds.is_empty() {
            let known = text::enumerate(
                all.map(|Kind { resource: kind, .. }| format!("{}.{}", kind.kind.to_lowercase(), kind.group)),
                10,
            );
            return Err(BadQuery::UnknownKind { word: word.unwrap_or_default().into(), known });
        }
        Ok(Self { kinds, name: name.map(Into::into) })
    }

    pub fn matches(&self, Object { key, .. }: &Object) -> bool {
        self.kinds.iter().any(|kind| kind.is(&key.api_version, &key.kind))
            && self.name.as_ref().is_none_or(|name| *name == key.name)
    }

    /// The object that is meant. Whoever names a namespace does not mean a cluster-scoped namesake.
    pub fn the_one<'a>(&self, listing: &'a Listing, names_namespace: bool) -> Result<&'a Object, Failure> {
        let mut found: Vec<_> = listing.objects.iter().filter(|object| self.matches(object)).collect();
        if names_namespace && found.len() > 1 {
            found.retain(|object| object.namespace().is_some());
        }
        let (name, scope) = (self.name.as_deref().unwrap_or_default(), &listing.scope);
        match found[..] {
            [one] => Ok(one),
            [] => Err(Failure::new(format!("nothing of that kind is called {name:?} in {scope}"))),
            _ => {
                let choices: String = found.iter().map(|object| format!("\n  {}", object.key.for_kubectl())).collect();
                Err(Failure::bad_input(format!("{} objects are called {name:?}; name one:{choices}", found.len())))
            }
        }
    }
}

/// The singular, the plural or the short name, in any letter case, and then perhaps the version, and the group or its beginning.
fn is_called(Kind { resource: kind, .. }: &Kind, word: &str) -> bool {
    static CRDS: LazyLock<Vec<Crd>> = LazyLock::new(finale_apis::crds);
    let word = word.to_lowercase();
    let (noun, group) = word.split_once('.').unwrap_or((&word, ""));
    let group = group.strip_prefix(&format!("{}.", kind.version)).unwrap_or(group);
    let is_short_for = |crd: &Crd| {
        (&crd.spec.group, &crd.spec.names.kind) == (&kind.group, &kind.kind)
            && crd.spec.names.short_names.iter().flatten().any(|short| short == noun)
    };
    kind.group.starts_with(group)
        && (kind.kind.eq_ignore_ascii_case(noun) || kind.plural == noun || CRDS.iter().any(is_short_for))
}
