//! Seeded damage to each kind of capture. The targets in fuzz/ go much further.

use super::containers::{exported, gzipped, modified, with_secrets};
use super::layers::{PROXY_V1, PROXY_V2, in_deflated_websocket, in_websocket};
use super::tls::{Peers, TLS12, TLS13};
use super::*;
use crate::scenario::Suite;
use crate::spec::Role;

fn samples() -> Vec<Vec<u8>> {
    let plain = || by_turns(&TURNS);
    let file = |writes: Writes| raw(&segments(1883, 60, &writes));
    let behind = |header: &[u8]| file([vec![(CLIENT, header.into())], plain()].concat());
    vec![
        file(plain()),
        file(in_websocket(plain())),
        file(in_deflated_websocket(plain())),
        behind(PROXY_V1),
        behind(PROXY_V2),
        gzipped(&file(plain())),
        modified(&file(plain())),
        exported(&plain()),
        exported(&in_websocket(plain())),
        with_secrets(Peers::new(TLS12).encrypt(&plain())),
        with_secrets(Peers::new(TLS13).encrypt(&in_websocket(plain()))),
    ]
}

#[test]
fn damage_never_panics_and_every_scenario_loads() {
    for (index, sample) in samples().into_iter().enumerate() {
        for seed in 0..40 {
            let (mut file, mut random) = (sample.clone(), fastrand::Rng::with_seed(seed));
            for _ in 0..random.usize(1..4) {
                let at = random.usize(24..file.len());
                file[at] = [0, 0xff, file[at] ^ 1 << random.u8(..8), random.u8(..)][random.usize(..4)];
            }
            let Ok(capture) = open(&file[..]) else { continue };
            let (settings, mut cases) = (Settings { ports: vec![1883], ..Settings::default() }, Vec::new());
            let extent = check(capture, settings, &mut |_, _, _| {}, &mut |case| cases.push(case)).extent;
            assert_eq!(cases.len(), 2 * extent.connections);
            assert!(extent.whole_connections == extent.connections || !extent.omissions.is_empty());
            for (pair, role) in itertools::iproduct!(cases.as_chunks().0, [Role::Broker, Role::Device]) {
                let text = replay::scenario(pair, role).0.to_string();
                if let Err(error) = Suite::from_text("replay.yaml", &text) {
                    panic!("sample {index}, seed {seed}: {error:?}\n{text}");
                }
            }
        }
    }
}

#[rstest]
fn any_part_of_a_faultless_capture_blames_nobody(#[values(1883, 61_000)] port: u16) {
    let pictures = [picture(900, 1), picture(700, 2)];
    let plain = by_turns(&[
        CONNECT,
        CONNACK,
        &pictures[0],
        &pictures[1],
        PUBLISH,
        PUBACK,
        PUBLISH,
        PUBACK,
        DISCONNECT,
    ]);
    let kinds = [
        (in_websocket(plain.clone()), String::new()),
        (in_deflated_websocket(plain.clone()), String::new()),
        Peers::new(TLS12).encrypt(&plain),
        Peers::new(TLS13).encrypt(&in_websocket(plain.clone())),
        (plain, String::new()),
    ];
    for ((index, (writes, log)), seed) in itertools::iproduct!(kinds.iter().enumerate(), 0..60) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut pieces = segments(port, random.usize(2..400), writes);
        for _ in 0..random.usize(1..5) {
            pieces.remove(random.usize(..pieces.len()));
        }
        let first = if random.u8(..4) == 0 { random.usize(..pieces.len()) } else { 0 };
        let checked = CheckedCapture::with_secrets(&raw(&pieces[first..]), log);
        assert_eq!(checked.faults(), [""; 0], "kind {index}, seed {seed}");
    }
}
