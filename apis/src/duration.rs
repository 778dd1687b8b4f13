//! Durations as Go writes them, which is how Crossplane's flags and annotations take them.

use std::time::Duration;

/// Go's own limit, 292 years. It also keeps a sum with a time from overflowing.
const LONGEST: Duration = Duration::from_nanos(i64::MAX.unsigned_abs());

/// Parses a duration such as `300ms`, `1.5h` or `2h45m`.
///
/// # Errors
/// A message that quotes the text, if it is malformed or negative.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let trimmed = text.trim();
    // kube's parser takes nothing at all, a bare sign, or a 0 at the end, for zero.
    let is_whole = trimmed == "0" || trimmed.ends_with(char::is_alphabetic);
    match trimmed.parse::<kube::core::Duration>() {
        Ok(duration) if is_whole && !duration.is_negative() && duration <= LONGEST => Ok(duration.into()),
        _ => Err(format!("{text:?} is not a duration; write a number and a unit, such as 30s, 5m or 1h30m")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn go_durations_are_read() {
        assert_eq!(parse_duration("300ms"), Ok(Duration::from_millis(300)));
        assert_eq!(parse_duration("1.5h"), Ok(Duration::from_secs(5400)));
        assert_eq!(parse_duration("2h45m"), Ok(Duration::from_secs(9900)));
    }

    #[test]
    fn anything_else_is_refused_by_name() {
        for text in ["", "5", "-1s", "1 minute", "1d", "999999999h"] {
            assert!(parse_duration(text).unwrap_err().contains(&format!("{text:?}")));
        }
    }

    const UNITS: [(&str, u64); 5] =
        [("us", 1), ("ms", 1000), ("s", 1_000_000), ("m", 60_000_000), ("h", 3_600_000_000)];

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_duration_is_the_sum_of_its_parts_and_nothing_may_dangle(
            parts in prop::collection::vec((0..1000_u64, prop::sample::select(&UNITS)), 1..4),
            dangling in "[0-9]{1,2}|[+.-]",
        ) {
            let text: String = parts.iter().map(|(count, (unit, _))| format!("{count}{unit}")).collect();
            let sum = Duration::from_micros(parts.iter().map(|(count, (_, micros))| count * micros).sum());
            prop_assert_eq!(parse_duration(&text), Ok(sum));
            prop_assert!(parse_duration(&(text + &dangling)).is_err());
        }

        #[test]
        fn what_is_accepted_has_a_digit_and_can_be_added_to_a_time(text in "[+-]{0,2}([0-9.]{0,24}[a-zµ]?s?){0,2}") {
            if let Ok(duration) = parse_duration(&text) {
                prop_assert!(text.contains(|c: char| c.is_ascii_digit()));
                prop_assert!(std::time::Instant::now().checked_add(duration).is_some());
            }
        }
    }
}
