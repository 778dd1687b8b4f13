//! The words by which objects know each other's things, as marks: the twin of `removals.py`. They are a format.

use serde::{Deserialize, Serialize};

use super::Site;
use crate::ansible::run::{Flag, Kind, Machine, Places, Task, Thing};
use crate::managed::resource::Mark;

/// Of the lines of one thing. So many are enough to know it by.
const LINES_LIMIT: usize = 20;
/// The length of the part of a line that a module has written.
const DIGEST: usize = 16;

/// What tells an object's work from the same tasks' in another object. Both are digests.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(in crate::ansible) struct Identity {
    /// Of the ProviderConfig's name.
    pub config: String,
    /// Of its content, variables and inventory.
    pub likeness: String,
}

/// Makes the marks of one site.
#[derive(Clone, Copy)]
pub(super) struct Marker<'a> {
    pub places: Places,
    /// What the provider's own machine does elsewhere depends on the config that it acts with.
    config: &'a str,
    likeness: &'a str,
}

pub(super) fn any_command() -> Mark {
    Mark::of("commands")
}

pub(super) fn any_content(path: &str) -> Mark {
    Mark::of(&format!("content:{path}"))
}

/// That a task wants a file or some of its lines gone, or a unit stopped.
pub(super) fn absence(Thing { kind, name, .. }: &Thing) -> Mark {
    Mark::of(&format!("absent:{kind}:{name}"))
}

impl<'a> Marker<'a> {
    pub fn of(site: &Site, identity: &'a Identity) -> Self {
        Self::at(&site.machine, identity)
    }

    pub fn at(machine: &Machine, identity: &'a Identity) -> Self {
        let config = if machine.is_local() { &identity.config } else { "" };
        Self { places: machine.places(), config, likeness: &identity.likeness }
    }

    /// To claim any of these is to claim the thing.
    pub fn names(self, thing @ Thing { kind, name, part, sign, lines, .. }: &Thing) -> Vec<Mark> {
        let words = match kind {
            Kind::File | Kind::Directory => vec![format!("path:{name}")],
            Kind::Line => {
                let texts = lines.keys().take(LINES_LIMIT).map(|line| format!("text:{name}:{line}"));
                let mut words = if thing.is_written_whole() { vec![format!("path:{name}")] } else { texts.collect() };
                words.extend((part.len() == DIGEST).then(|| format!("line:{part}")));
                words
            }
            Kind::Package if part.starts_with('/') => vec![format!("pip:{}:{name}", prefix_of(part))],
            Kind::User if !part.is_empty() => vec![format!("member:{name}:{part}")],
            Kind::Process => vec![format!("process:{name}:{part}")],
            Kind::Call if self.config.is_empty() => vec![format!("call:{part}")],
            Kind::Call => vec![format!("call:{part}:{sign}:{}", self.config)],
            Kind::Package | Kind::User | Kind::Group | Kind::Unit => vec![format!("{kind}:{name}")],
        };
        words.iter().map(|words| Mark::of(words)).collect()
    }

    /// What would take the thing along.
    pub fn around(self, thing @ Thing { kind, name, .. }: &Thing) -> Vec<Mark> {
        let mut words: Vec<_> = thing.above().map(|directory| format!("within:{directory}")).collect();
        match kind {
            Kind::Line if !name.is_empty() => words.extend([format!("within:{name}"), format!("lines:{name}")]),
            Kind::Process => words.push(format!("process:{name}")),
            _ => {}
        }
        words.iter().map(|words| Mark::of(words)).collect()
    }

    /// All that a claim on the thing keeps others off.
    pub fn claims(self, thing: &Thing) -> impl Iterator<Item = Mark> + use<> {
        self.names(thing).into_iter().chain(self.around(thing))
    }

    /// All that goes when the thing is removed.
    pub fn losses(self, thing: &Thing) -> impl Iterator<Item = Mark> + use<> {
        self.names(thing).into_iter().chain(self.inside(thing))
    }

    /// What the thing would take along.
    pub fn inside(self, thing @ Thing { kind, name, part, .. }: &Thing) -> Option<Mark> {
        match kind {
            Kind::File | Kind::Directory if part.is_empty() => Some(Mark::of(&format!("within:{name}"))),
            Kind::Line if thing.is_written_whole() => Some(Mark::of(&format!("lines:{name}"))),
            _ => None,
        }
    }

    /// What a teardown's task may call a thing of our own that others claim. No other object's namesake is meant.
    pub fn aliases(self, thing @ Thing { kind, name, .. }: &Thing) -> Vec<Mark> {
        let alias = match kind {
            Kind::Line => Some(format!("edited:{name}")),
            Kind::Call | Kind::Process => Some(format!("{kind}:{name}")),
            _ => None,
        };
        self.claims(thing).chain(alias.as_deref().map(Mark::of)).collect()
    }

    /// Stands for all that a task makes, named or not: another with the same arguments makes the same.
    pub fn work(self, task: &Task) -> Option<Mark> {
        let arguments = task.arguments.as_ref().filter(|_| !task.is_like("tempfile"))?;
        Some(Mark::of(&format!("work:{arguments}:{}:{}", task.user, self.config)))
    }

    /// The same, unless it is a command that nothing guards: what that does is up to its input, and is done each time.
    pub fn shared_work(self, task: &Task) -> Option<Mark> {
        self.work(task).filter(|_| !task.is(Flag::Opaque) || task.is(Flag::Guarded))
    }

    /// That an object with this spec has been here.
    pub fn twin(self) -> Mark {
        Mark::of(&format!("twin:{}:{}", self.likeness, self.config))
    }

    /// That it has run a task.
    pub fn ran(self, task: &Task) -> Mark {
        Mark::of(&format!("ran:{}:{}", task.key, self.likeness))
    }

    /// That a task writes a file whole, and that it writes just this.
    pub fn content(self, Thing { kind, name, sign, .. }: &Thing) -> Option<[Mark; 2]> {
        let marks = || [any_content(name), Mark::of(&format!("content:{name}:{sign}"))];
        (*kind == Kind::File && !sign.is_empty()).then(marks)
    }
}

/// The virtualenv that has one of pip's directories, or else `/usr`.
fn prefix_of(site: &str) -> &str {
    let prefix = site.rsplit_once("/lib").map_or(site, |(prefix, _)| prefix);
    if prefix == "/usr/local" || prefix.ends_with("/.local") { "/usr" } else { prefix }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ansible::footprint::tests::thing;

    /// Other objects' records have them, so other words would lose every claim in an upgrade.
    #[test]
    fn the_words_of_marks_stay_as_they_are() {
        let (machine, identity) =
            (Machine { address: "ssh://a:22".into(), id: "key".into(), ..Machine::default() }, Identity::default());
        let marker = Marker::at(&machine, &identity);
        assert_eq!(marker.places, [Mark::of("key ssh://a:22"); 2]);
        for (written, names, around) in [
            ("directory:/a/b", "path:/a/b", "within:/a"),
            ("line:/a#0123456789abcdef", "text:/a:0123456789abcdef line:0123456789abcdef", "within:/a lines:/a"),
            ("package:jq#dpkg", "package:jq", ""),
            ("package:six#/usr/local/lib", "pip:/usr:six", "within:/usr/local within:/usr"),
            ("user:ann#staff", "member:ann:staff", ""),
            ("unit:a.service#/link", "unit:a.service", ""),
            ("process:shopd#line", "process:shopd:line", "process:shopd"),
            ("call:db/shop#arguments", "call:arguments", ""),
        ] {
            let expected = [names, around].map(|words| words.split_terminator(' ').map(Mark::of).collect::<Vec<_>>());
            assert_eq!(
                json!([marker.names(&thing(written)), marker.around(&thing(written))]),
                json!(expected),
                "{written}"
            );
        }
    }
}
