//! Durations as Go writes them, which is how Crossplane's flags and annotations take them.

use std::time::Duration;

/// Go's own limit, 292 years. It also keeps a sum with a time from overflowing.
const LONGEST: Duration = Duration::from_nanos(i64::MAX.unsigned_abs());

/// Parses a duration such as `300ms`, `1.5h` or `2h45m`.
///
/// # Errors
/// A message that quotes the text, if it is malformed or negative.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match text.trim().parse::<kube::core::Duration>() {
        Ok(duration) if !text.trim().is_empty() && !duration.is_negative() && duration <= LONGEST => {
            Ok(duration.into())
        }
        _ => Err(format!("{text:?} is not a duration; write a number and a unit, such as 30s, 5m or 1h30m")),
    }
}

#[cfg(test)]
mod tests {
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
}
