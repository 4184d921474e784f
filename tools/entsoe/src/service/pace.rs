//! Keeping the requests of this process within the service's rate.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The service bans a token for ten minutes at 400.
const PER_MINUTE: usize = 350;
const ONE_MINUTE: Duration = Duration::from_secs(60);

/// For each base URL, when its latest requests started or will start.
static STARTS: Mutex<BTreeMap<String, VecDeque<Instant>>> = Mutex::new(BTreeMap::new());

/// Books the next request to a service, and returns how long it has to wait to keep the rate.
pub(super) fn take_turn(base_url: &str) -> Duration {
    let mut services = STARTS.lock().unwrap_or_else(PoisonError::into_inner);
    let starts = services.entry(base_url.into()).or_default();
    book(starts, Instant::now())
}

fn book(starts: &mut VecDeque<Instant>, now: Instant) -> Duration {
    let mut start = now;
    if starts.len() == PER_MINUTE
        && let Some(oldest) = starts.pop_front()
    {
        start = now.max(oldest + ONE_MINUTE);
    }
    starts.push_back(start);
    start - now
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_request_past_the_rate_waits_for_the_minute_to_end() {
        let now = Instant::now();
        let mut starts = VecDeque::new();
        for _ in 0..PER_MINUTE {
            assert_eq!(book(&mut starts, now), Duration::ZERO);
        }
        let later = now + Duration::from_secs(20);
        assert_eq!(book(&mut starts, later), Duration::from_secs(40));
    }
}
