//! A shipped image's wakes, read from a timeline: what each cost, and what they show of how it sleeps.

use std::time::Duration;

use itertools::Itertools;

use crate::model::{Event, Happening};
use crate::scenario::{Farewell, Sleep, Waker};
use crate::wire::{Kind, Side};

/// In the timeline, each time that the harness does.
pub const WAKING: &str = "the harness wakes the device";

/// A connection that was accepted. Times are from the start of the case.
#[derive(Clone, Debug, Default)]
pub struct Wake {
    pub connection: usize,
    pub dialled: Duration,
    /// When the harness first tried to bring it about.
    pub woken: Option<Duration>,
    /// None if the device is still there.
    pub farewell: Option<Farewell>,
    /// The packets of its own that it got an answer to.
    pub round_trips: usize,
    /// Of MQTT, in both directions.
    pub bytes: usize,
    ended: Duration,
    busy_until: Duration,
}

impl Wake {
    pub fn awake(&self) -> Duration {
        self.ended.saturating_sub(self.dialled)
    }

    fn note(&mut self, at: Duration, from: Side, kind: Kind, length: usize) {
        use Kind::*;
        self.bytes += length;
        let is_answer = matches!(kind, Connack | Puback | Pubrec | Pubcomp | Suback | Unsuback | Pingresp);
        self.round_trips += usize::from(from == Side::Server && is_answer);
        match kind {
            _ if self.farewell.is_some() => {}
            Disconnect if from == Side::Client => {
                (self.farewell, self.ended) = (Some(Farewell::Disconnect), at)
            }
            _ => (self.busy_until, self.ended) = (at, at),
        }
    }
}

pub fn wakes(timeline: &[Event]) -> Vec<Wake> {
    let (mut all, mut woken) = (Vec::<Wake>::new(), None);
    for Event { at_us, what } in timeline {
        let at = Duration::from_micros(*at_us);
        match what {
            Happening::Action { text } if text == WAKING => woken = woken.or(Some(at)),
            Happening::Open { connection } => all.push(Wake {
                connection: *connection,
                dialled: at,
                woken: woken.take(),
                ..Wake::default()
            }),
            Happening::Packet { connection, from, frame } => {
                if let Some(wake) = all.iter_mut().rfind(|wake| wake.connection == *connection) {
                    wake.note(at, *from, Kind::of_first_byte(frame.bytes[0]), frame.length);
                }
            }
            Happening::Close { connection, by, .. } => {
                let is_its = |wake: &&mut Wake| wake.connection == *connection && wake.farewell.is_none();
                match (all.iter_mut().rfind(is_its), by) {
                    (Some(wake), Side::Client) => (wake.farewell, wake.ended) = (Some(Farewell::Close), at),
                    // While it only watches, the harness closes a connection when the next has replaced it.
                    (Some(wake), Side::Server) => wake.farewell = Some(Farewell::Silence),
                    (None, _) => {}
                }
            }
            _ => {}
        }
    }
    all.retain(|wake| wake.round_trips > 0);
    all
}

/// None for a device that stays connected. One connection that ends without DISCONNECT may be a mishap; two are a habit.
pub fn sleep_shown_by(wakes: &[Wake]) -> Option<Sleep> {
    let ended = wakes.iter().filter(|wake| wake.farewell.is_some()).collect_vec();
    let farewell = ended.last()?.farewell?;
    let stays = wakes.last()?.farewell.is_none() && farewell != Farewell::Silence;
    if stays || farewell != Farewell::Disconnect && ended.len() < 2 {
        return None;
    }
    let when_woken =
        wakes[1..].iter().filter_map(|wake| Some(wake.dialled.saturating_sub(wake.woken?))).max();
    let by_itself = wakes.iter().tuple_windows().map(|(last, next)| next.dialled.saturating_sub(last.ended));
    let (waker, to_wake) = match (when_woken, by_itself.max()) {
        (Some(delay), _) => (Waker::Rig, delay),
        (None, Some(period)) => (Waker::Timer, period),
        (None, None) => (Waker::Restart, wakes[0].dialled),
    };
    Some(Sleep {
        farewell,
        waker,
        boots_asleep: wakes[0].woken.is_some(),
        awake: ended.iter().map(|wake| wake.awake()).max()?,
        linger: ended.iter().map(|wake| wake.ended.saturating_sub(wake.busy_until)).min()?,
        to_wake,
    })
}

/// The cost of each wake, and the least for each reason to wake: a busy host or a backlog only ever adds to it.
pub fn costs(wakes: &[Wake]) -> Vec<(String, f64)> {
    let figures = |wake: &Wake| [wake.awake().as_millis() as usize, wake.round_trips, wake.bytes];
    let ended = wakes.iter().enumerate().filter(|(_, wake)| wake.farewell.is_some());
    let named = ended.flat_map(|(index, wake)| {
        let reason = match (index, wake.woken) {
            (0, _) => "boot",
            (_, Some(_)) => "event",
            (_, None) => "timer",
        };
        let names = [format!("wake_{}", index + 1), format!("{reason}_wake")];
        let units = ["awake_ms", "round_trips", "bytes"].into_iter().zip(figures(wake));
        names
            .into_iter()
            .cartesian_product(units)
            .map(|(name, (unit, figure))| (format!("{name}_{unit}"), figure))
    });
    named.into_grouping_map().min().into_iter().map(|(name, figure)| (name, figure as f64)).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rstest::rstest;

    use super::*;
    use crate::model::{Closing, Frame};

    /// One letter for each connection, a second apart, of which a capital was woken: it ends 200 ms after its CONNACK by
    /// DISCONNECT, a close or silence, or stays open.
    fn timeline(visits: &str) -> Vec<Event> {
        let mut events = Vec::new();
        for (connection, letter) in visits.chars().enumerate() {
            let mut add =
                |ms: u64, what| events.push(Event { at_us: (connection as u64 * 1000 + ms) * 1000, what });
            let packet = |from, bytes: &'static [u8]| Happening::Packet {
                connection,
                from,
                frame: Frame::whole(bytes.into()),
            };
            if letter.is_uppercase() {
                add(0, Happening::Action { text: WAKING.into() });
            }
            add(50, Happening::Open { connection });
            add(60, packet(Side::Server, b"\x20\x02\0\0"));
            match letter.to_ascii_lowercase() {
                'd' => add(260, packet(Side::Client, b"\xe0\0")),
                'c' => add(260, Happening::Close { connection, by: Side::Client, how: Closing::Fin }),
                's' => add(999, Happening::Close { connection, by: Side::Server, how: Closing::Fin }),
                _ => {}
            }
        }
        events
    }

    #[rstest]
    #[case::always_on("o", None)]
    #[case::provisions_itself_first("do", None)]
    #[case::one_mishap("c", None)]
    #[case::woken("dDDd", Some((Farewell::Disconnect, Waker::Rig, 50)))]
    #[case::by_its_timer("ccc", Some((Farewell::Close, Waker::Timer, 790)))]
    #[case::never_again("d", Some((Farewell::Disconnect, Waker::Restart, 50)))]
    #[case::radio_off("sSO", Some((Farewell::Silence, Waker::Rig, 50)))]
    fn sleep_is_told_from_staying(#[case] visits: &str, #[case] shown: Option<(Farewell, Waker, u128)>) {
        let sleep = sleep_shown_by(&wakes(&timeline(visits)));
        assert_eq!(sleep.map(|it| (it.farewell, it.waker, it.to_wake.as_millis())), shown);
    }

    #[test]
    fn each_wake_has_its_cost() {
        let costs: HashMap<_, _> = costs(&wakes(&timeline("dDc"))).into_iter().collect();
        let names = ["wake_2_awake_ms", "boot_wake_round_trips", "event_wake_bytes", "timer_wake_bytes"];
        assert_eq!((names.map(|name| costs[name]), costs.len()), ([210.0, 1.0, 6.0, 4.0], 18));
    }
}
