//! How much an apply could see of the machine that it ran on. A check that sees less may find nothing where something is.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::refusal::ADVICE;

/// The record stores this, so it is a format.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(in crate::ansible) enum Reach {
    Provider,
    /// With the paths that were allowed or, for a Job, with its account and volumes in words.
    Confined(BTreeSet<String>),
    /// That of the provider, and these of a Job.
    Both(BTreeSet<String>),
}

/// What a run lacks of an earlier one, in words.
pub(in crate::ansible) struct Lack {
    pub what: String,
    pub advice: &'static str,
}

/// Which files of `localhost` a run shares with the applies, where any of them was in a Job.
#[derive(Default)]
pub(in crate::ansible) struct View {
    is_in_a_job: bool,
    /// Where its volumes are mounted, and where applies had what it has not.
    volumes: Vec<PathBuf>,
    lost: Vec<PathBuf>,
}

/// Between a volume and the path where it is mounted.
const AT: &str = " at /";
const FOR_A_JOB: &str = "A Job sees nothing of the provider's pod. It has the account, volumes and Secrets of the \
    ProviderConfig's runner, and none of those while its namespace is being deleted";

impl View {
    /// Whether an apply may have had another file at this path, which is still there.
    pub fn hides(&self, path: &str) -> bool {
        let depth = |folders: &[PathBuf]| {
            folders.iter().filter(|it| Path::new(path).starts_with(it)).map(|it| it.components().count()).max()
        };
        depth(&self.lost).is_some() && depth(&self.lost) >= depth(&self.volumes)
    }

    /// Whether what an apply has left at this path has gone with its pod.
    pub fn is_fleeting(&self, path: &str) -> bool {
        self.is_in_a_job && !self.volumes.iter().any(|volume| Path::new(path).starts_with(volume))
    }
}

impl Reach {
    /// `volume` is in words.
    pub fn mount(volume: &str, path: &str) -> String {
        format!("{volume}{AT}{}", path.trim_start_matches('/'))
    }

    pub fn view_of(&self, earlier: &Self, is_in_a_job: bool) -> View {
        let path = |extra: &String| Some(Path::new("/").join(extra.split_once(AT).filter(|_| !is_a_path(extra))?.1));
        let lost = earlier.extras().filter(|it| self.extras().all(|own| own != *it)).filter_map(path);
        let of_provider = (is_in_a_job && !matches!(earlier, Self::Confined(_))).then(|| "/".into());
        let allowed = earlier.extras().filter(|it| is_in_a_job && is_a_path(it)).map(Into::into);
        View {
            is_in_a_job,
            volumes: self.extras().filter_map(path).collect(),
            lost: lost.chain(of_provider).chain(allowed).collect(),
        }
    }

    /// Together with an earlier one. Work that has none on record was made unconfined.
    pub fn with(&self, earlier: Option<&Self>) -> Self {
        let earlier = earlier.unwrap_or(&Self::Provider);
        let mut all: BTreeSet<_> = self.extras().chain(earlier.extras()).cloned().collect();
        if matches!((self, earlier), (Self::Confined(_), Self::Confined(_))) {
            return Self::Confined(all);
        }
        all.retain(|it| !is_a_path(it));
        if all.is_empty() { Self::Provider } else { Self::Both(all) }
    }

    /// What this lacks of an earlier one.
    pub fn lacks_of(&self, earlier: &Self, is_in_a_job: bool) -> Option<Lack> {
        let is_confined = matches!(self, Self::Confined(_));
        let has =
            |it: &String| (!is_confined && is_a_path(it)) || self.extras().any(|own| Path::new(it).starts_with(own));
        let lost: Vec<_> = earlier.extras().filter(|it| !has(it)).collect();
        let advice = if is_in_a_job || !lost.iter().all(|it| is_a_path(it)) { FOR_A_JOB } else { ADVICE };
        let what = match is_confined && !matches!(earlier, Self::Confined(_)) {
            true => "the provider's files and environment".into(),
            false => crate::text::enumerate(lost, 5),
        };
        (!what.is_empty()).then_some(Lack { what, advice })
    }

    fn extras(&self) -> impl Iterator<Item = &String> {
        match self {
            Self::Provider => None,
            Self::Confined(extras) | Self::Both(extras) => Some(extras),
        }
        .into_iter()
        .flatten()
    }
}

fn is_a_path(extra: &str) -> bool {
    extra.starts_with('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowing(paths: &[&str]) -> Reach {
        Reach::Confined(paths.iter().map(ToString::to_string).collect())
    }

    fn lack(now: &Reach, earlier: &Reach) -> Option<String> {
        now.lacks_of(earlier, false).map(|lack| lack.what)
    }

    #[test]
    fn only_less_than_before_is_a_lack() {
        assert_eq!(lack(&Reach::Provider, &allowing(&["/a"])), None);
        assert_eq!(lack(&allowing(&["/a"]), &allowing(&["/a/b", "/ab"])), Some("/ab".into()));
        assert!(lack(&allowing(&["/a"]), &Reach::Provider).is_some());
        assert_eq!(allowing(&["/a"]).with(Some(&allowing(&["/b"]))), allowing(&["/a", "/b"]));
        assert_eq!(allowing(&["/a"]).with(None), Reach::Provider);
    }

    #[test]
    fn a_job_sees_an_applys_file_only_on_the_same_volume_at_the_same_path() {
        let [old, new] = ["old", "new"].map(|volume| allowing(&[&Reach::mount(volume, "/data")]));
        let hides = |earlier: &Reach| ["/data/a", "/tmp/a"].map(|path| new.view_of(earlier, true).hides(path));
        assert_eq!([&new, &old, &Reach::Provider].map(hides), [[false, false], [true, false], [false, true]]);
        assert!(Reach::Provider.view_of(&old, false).hides("/data/a"));
        assert!(!allowing(&[]).view_of(&Reach::Provider, false).hides("/tmp/a"));
    }

    #[test]
    fn the_provider_does_not_see_the_volume_of_a_job() {
        let both = Reach::Provider.with(Some(&allowing(&["the volume"])));
        assert_eq!(lack(&Reach::Provider, &both), Some("the volume".into()));
        assert!(lack(&allowing(&["the volume"]), &both).is_some());
    }
}
