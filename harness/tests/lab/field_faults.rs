//! The cases for faults that no filter on the link can plant: each goes wrong on `mqtt.py` with that fault in it.

use std::fs;

use rstest::rstest;
use tempfile::TempDir;

use crate::support::{StandIn, repo, run};

/// Each row has the cases, a line of the source, and what takes its place.
#[rstest]
#[case::a_write_that_times_out_leaves_the_socket_open(
    "link/stall",
    "# Nothing can follow half a packet.\n            self._close()",
    "pass"
)]
#[case::each_message_out_leaks(
    "link/wear/messages@3.1.1,way=out,qos=1",
    "self._requests.remove(request)",
    "self._requests.remove(request); self.done = request, getattr(self, 'done', None)"
)]
#[case::each_message_in_leaks(
    "link/wear/messages@3.1.1,way=in,qos=0",
    "self.cb(topic, payload)",
    "self.cb(topic, payload); self.seen = [getattr(self, 'seen', None)]"
)]
#[case::each_connection_leaks(
    "link/wear/reconnects",
    "self.sock.connect(address[-1])",
    "self.sock.connect(address[-1]); self.dialled = [getattr(self, 'dialled', None)]"
)]
#[case::the_ninth_connection_finds_no_socket(
    "link/wear/sockets",
    "self.sock.settimeout(self._timeout)",
    "self.used = getattr(self, 'used', 0) + 1; assert self.used < 9"
)]
#[case::a_closed_port_leaves_it_connecting(
    "link/no-broker/at-boot@3.1.1,outage=closed_port",
    "self.sock.connect(address[-1])",
    "assert not hasattr(self, 'busy'); self.busy = 1; self.sock.connect(address[-1]); del self.busy"
)]
#[case::a_failed_lookup_leaves_the_resolver_busy(
    "link/no-broker/at-boot@3.1.1,outage=unknown_name",
    "address = socket.getaddrinfo(self.server, self.port, 0, socket.SOCK_STREAM)[0]",
    "assert not hasattr(MQTTClient, 'busy'); MQTTClient.busy = 1; \
     address = socket.getaddrinfo(self.server, self.port, 0, socket.SOCK_STREAM)[0]; del MQTTClient.busy"
)]
#[case::an_unanswered_call_leaves_it_connecting(
    "link/no-broker/unanswered",
    "self.sock.connect(address[-1])",
    "assert not hasattr(self, 'busy'); self.busy = 1; self.sock.connect(address[-1]); del self.busy"
)]
#[case::what_arrives_during_a_callback_is_lost(
    "4.3-delivery/several/callback@3.1.1,incoming=1,outgoing=1",
    "self.cb(topic, payload)",
    "self.cb(topic, payload); self._inbox = []"
)]
#[case::one_open_id_is_remembered(
    "4.3-delivery/several/open-ids",
    "self._unreleased.add(packet_id)",
    "self._unreleased = {packet_id}"
)]
#[case::only_dup_makes_a_repeat(
    "4.3-delivery/several/open-id-without-dup",
    "if qos < 2 or packet_id not in",
    "if qos < 2 or not first & _DUP or packet_id not in"
)]
#[case::two_messages_are_stored(
    "4.3-delivery/several/left-over",
    "if request.in_session()]",
    "if request.in_session()][-2:]"
)]
#[case::half_a_header_outlives_its_link(
    "link/afterwards/half-done@3.1.1,left=inside-a-length",
    "self._header = bytearray()\n",
    "self._header = getattr(self, '_header', bytearray())\n"
)]
#[case::open_ids_outlive_their_session(
    "link/afterwards/half-done@3.1.1,left=awaiting-pubrel",
    "if not flags:",
    "if False:"
)]
#[case::the_last_byte_is_not_waited_for(
    "2-format/stream/last-byte@3.1.1,qos=0,size=1",
    "while self._filled < len(self._body):",
    "while self._filled < len(self._body) - bool(self._filled):"
)]
#[case::an_empty_will_topic_is_sent(
    "3.1-connect/arguments@3.1.1,flaw=an-empty-will-topic",
    "return len(name) > 0 and",
    "return"
)]
#[ignore = "needs the lab: fixtures/lab/run"]
fn the_case_notices_that(#[case] case: &str, #[case] sound: &str, #[case] faulty: &str) {
    let source = fs::read_to_string(repo("firmware/micropython/mqtt.py")).unwrap();
    assert_eq!(source.matches(sound).count(), 1);
    let files = TempDir::new().unwrap();
    fs::write(files.path().join("mqtt.py"), source.replace(sound, faulty)).unwrap();
    let board = StandIn::start(&[files.path()]);
    let case = format!("device/{case}");
    let run = run(&["--device", &format!("openmv:{}", board.port), "--case", &case]);
    let noticed = ["fail", "warn"].into_iter().flat_map(|verdict| run.cases(verdict));
    assert_eq!(noticed.filter(|id| id.starts_with(&case)).count(), 1, "{run}");
}

/// Its arguments are the ports of DNS and of MQTT, and how often it tries.
const FIRMWARE: &str = r#"
import socket, sys, time
for attempt in range(int(sys.argv[3])):
    try:
        udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        udp.settimeout(0.3)
        udp.sendto(b"id\1\0\0\1" + bytes(6) + b"\4mqtt\4test\0\0\1\0\1", ("127.0.0.1", int(sys.argv[1])))
        if udp.recv(512)[3] & 15 == 0:
            link = socket.create_connection(("127.0.0.1", int(sys.argv[2])), 0.3)
            link.settimeout(None)
            link.sendall(b"\x10\x0f\0\4MQTT\4\2\0\0\0\3cam")
            while link.recv(512):
                pass
    except OSError:
        pass
    time.sleep(0.2)
sys.stdin.read()
"#;

#[rstest]
#[ignore = "needs the lab: fixtures/lab/run"]
fn a_shipped_image_gets_through_an_outage_at_boot_only_if_it_tries_again(
    #[values((1, "warn"), (1000, "pass"))] (attempts, verdict): (u32, &str),
) {
    let rig = format!(
        "format: 1
devices:
  - name: cam
    mode: release
    console: {{ process: [python3, firmware.py, $port.dns, $port.mqtt, '{attempts}'] }}
    release:
      port: $port.mqtt
      dns: {{ listen: '127.0.0.1:$port.dns', names: [mqtt.test], ntp: false }}
"
    );
    let scenarios = fs::read_to_string(repo("scenarios/device/link/no-broker.yaml")).unwrap();
    let impatient = scenarios.replace("within: 2m", "within: 1s");
    let folder = TempDir::new().unwrap();
    let [rig, scenarios, _] =
        [("rig.yaml", rig.as_str()), ("outage.yaml", &impatient), ("firmware.py", FIRMWARE)].map(
            |(name, text)| {
                fs::write(folder.path().join(name), text).unwrap();
                folder.path().join(name).display().to_string()
            },
        );
    let run = run(&["--rig", &rig, &scenarios, "--tag", "release"]);
    assert_eq!(run.cases(verdict).len(), 3, "{run}");
}
