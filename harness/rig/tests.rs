//! Rig files as people write them, and their mistakes.

use std::time::Duration;

use rstest::rstest;

use super::*;

fn parse(text: &str) -> Result<Rig, InputError> {
    Rig::parse(&"rig.yaml".into(), text, Path::new("/lab"))
}

/// A rig whose one device has these further settings, from line 4 on.
fn device(settings: &str) -> String {
    format!("format: 1\ndevices:\n  - name: cam\n    {}\n", settings.replace('\n', "\n    "))
}

fn broker(rest: &str) -> String {
    format!("format: 1\nbroker: {{ url: 'mqtt://localhost' }}\n{rest}\n")
}

#[test]
fn each_board_gets_its_own_variables() {
    let rig = parse(&device(
        "boards: [{ serial: 0123, name: left }, { serial: 1e3 }]
console: { usb: { serial: $board.serial } }
firmware: { file: out/fw.bin, address: 0x0804_0000 }
flash: { run: [dfu-util, -S, '${board.serial}', --file=$firmware, $$5, 'a$'] }",
    ))
    .unwrap();
    let [left, second] = [0, 1].map(|index| rig.devices[0].slots[index].board.clone());
    assert_eq!((rig.devices[0].instances(), &*left.label, &*second.label), (2, "left", "cam-2"));
    assert_eq!(second.console, Some(Console::Usb(Usb { serial: Some("1e3".into()), ..Usb::default() })));
    let (firmware, Method::Run(flash)) = (left.firmware.as_ref().unwrap(), left.flash_method()) else {
        panic!()
    };
    assert_eq!(firmware.address, Some(0x0804_0000));
    assert_eq!(
        flash.words(Some(&firmware.file)),
        ["dfu-util", "-S", "0123", "--file=/lab/out/fw.bin", "$5", "a$"]
    );
}

#[test]
fn a_serial_server_is_left_to_a_command_that_names_it_or_is_listed() {
    let rig = parse(&device(
        "console: { rfc2217: 'lab:2217' }
commands: { names: [esptool, -p, 'rfc2217://lab:2217'], listed: [./script], other: [relay] }
close_console_for: [listed]",
    ))
    .unwrap();
    let board = rig.devices[0].board();
    assert_eq!(
        board.commands.values().map(|argv| board.closes_console_for(argv)).collect::<Vec<_>>(),
        [true, true, false]
    );
}

#[test]
fn a_named_port_is_one_port_and_two_names_are_two() {
    let rig = parse(&broker("values: { a: $port.one, b: $port.one, c: $port.two }")).unwrap();
    let port = |name: &str| rig.settings.values[name].parse::<u16>().unwrap();
    assert!(port("a") == port("b") && port("a") != port("c"));
}

#[test]
fn the_environment_and_its_defaults_are_read() {
    let rig = parse(&broker("values: { a: $env.PATH, b: '${env.MQTT_HIL_UNSET:-x y}' }")).unwrap();
    assert_eq!(rig.settings.values.values().collect::<Vec<_>>(), [&std::env::var("PATH").unwrap(), "x y"]);
}

#[test]
fn anchors_and_merge_keys_share_settings() {
    let rig = parse(
        "format: 1
devices:
  - &first { name: a, console: { serial: /dev/a }, baud: 9600, boot_timeout: 1m 30s }
  - { <<: *first, name: b, console: { serial: b } }",
    )
    .unwrap();
    let board = rig.devices[1].board();
    assert_eq!((board.baud(), board.boot_timeout()), (9600, Duration::from_secs(90)));
    assert_eq!(board.console, Some(Console::Serial("/lab/b".into())));
}

#[test]
fn line_endings_do_not_change_the_digest() {
    let text = broker("listen: '[::1]:1883'");
    assert_eq!(parse(&text).unwrap().digest, parse(&text.replace('\n', "\r\n")).unwrap().digest);
}

#[rstest]
#[case("", 0, "empty")]
#[case("format: 1", 1, "no subject")]
#[case("broker: { url: 'mqtt://a' }", 1, "`format` is missing")]
#[case("\nformat: 2\nfuture: 1", 2, "newer mqtt-hil")]
#[case("format:\u{a0}1\nlisten: 127.0.0.1", 2, "line 1 has a no-break space")]
#[case("```yaml\nformat: 1\n```", 1, "Markdown fence")]
#[case("format: 1\ndevices:\n  name: cam", 3, "expected a list")]
#[case("format: 1\nbroker:\n\turl: x", 3, "tab")]
#[case("format: 1\nbroker:\n  url: localhost:1883", 3, "mqtt://")]
#[case(&broker("devcies: []"), 3, "did you mean `devices`?")]
#[case(&broker("format: 1"), 3, "given twice")]
#[case(&broker("---\nformat: 1"), 4, "one YAML document")]
#[case(&broker("timing:\n  scale: 1,5"), 4, "such as 1.5")]
#[case(&broker("timing:\n  scale: NaN"), 4, "between 0.1 and 100")]
#[case(&broker("timing:\n  grace: 5"), 4, "such as 500ms")]
#[case(&broker("advertise: 10.0.0.1:1883"), 3, "without a port")]
#[case(&broker("values: { a: $env.MQTT_HIL_UNSET }"), 3, "MQTT_HIL_UNSET is not set")]
#[case(&broker("values: { a: $HOME }"), 3, "$env.NAME")]
#[case(&broker("values: { a: $firmware }"), 3, "only in a device's commands")]
#[case(&broker("values: { a: \"\\0firmware\" }"), 3, "NUL")]
#[case(&broker("start:\n  - run: [a, ${tmp}]"), 4, "in quotes")]
#[case(&broker("values:\n  word: !secret"), 4, "in quotes")]
#[case(&broker("start:\n  - run: make all"), 4, "as a list")]
#[case(&broker("start:\n  - run: [a]\n    ready: { line: '(' }"), 5, "not a regular expression")]
#[case(&broker("start:\n  - run: [a]\n    ready: { port: 70000 }"), 5, "up to 65535")]
#[case(&device("console: /dev/ttyACM0"), 4, "serial, usb")]
#[case(&device("console: serial"), 4, "needs a value")]
#[case(&device("kind: OpenMV"), 4, "did you mean `openmv`?")]
#[case(&device("emulated: true"), 3, "needs a `console`")]
#[case(&device("console: rtt"), 4, "needs a `probe`")]
#[case(&device("console: { tcp: example }"), 4, "HOST:PORT")]
#[case(&device("console: { serial: a }\nflash: { run: [dfu-util, fw.bin] }"), 5, "$firmware")]
#[case(&device("console: { serial: a }\npower: { off: [a] }"), 5, "both `off` and `on`")]
#[case(&device("console: { serial: a }\nkind: openmv\nbaud: 921600"), 6, "IDE protocol")]
#[case(&device("console: { serial: a }\nreset: { run: [a] }\nclose_console_for: [rest]"), 6, "did you mean `reset`?")]
#[case(&device("console: { serial: a }\nparallel: 2"), 5, "`boards`")]
#[case(&device("console: { serial: a }\nboards: [{ n: 1 }, { n: 2 }]"), 5, "same console")]
#[case(&device("console: { serial: $board.prot }\nboards: [{ port: a }]"), 4, "did you mean `port`?")]
#[case(&device("mode: release\nrelease:\n  start: power"), 6, "no way to start")]
#[case(&device("mode: release\nrelease:\n  stimulus: { command: wave }"), 6, "unknown command `wave`")]
#[case(&device("mode: release\nrelease:\n  tls: { cert: a.pem }"), 6, "go together")]
#[case(&device("mode: release\ntls: { key_type: rsa-2048 }"), 5, "did you mean `rsa2048`?")]
#[case(&device("mode: release\ntls: { record_size: 0 }"), 5, "between 64 and")]
#[case(&device("mode: release\nboards: [{ n: 1 }, { n: 2 }]"), 5, "told apart")]
#[case(&device("mode: release").replace("cam", "../up"), 3, "becomes a folder")]
fn a_mistake_is_named_on_its_line(#[case] text: &str, #[case] line: u32, #[case] says: &str) {
    let error = parse(text).unwrap_err();
    assert!(error.to_string().contains(says), "{error}");
    assert_eq!(error.location.unwrap().line, line);
}

#[test]
fn input_past_the_limits_is_refused() {
    let doubling = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let boards =
        |count, value: &str| format!("boards: [{}]", vec![format!("{{ v: {value} }}"); count].join(","));
    for (text, says) in [
        (format!("a0: &a0 x\n{}", doubling.collect::<String>()), "expands to more than"),
        ("- ".repeat(100_000), "nested more than"),
        (device(&boards(257, "1")), "256 boards"),
        (
            device(&format!("{}\ncrash: {}", boards(1, &"x".repeat(10_000)), "$board.v".repeat(2000))),
            "16 MiB",
        ),
    ] {
        assert!(parse(&text).unwrap_err().message.contains(says), "{says}");
    }
}

#[rstest]
#[case("openmv:/dev/ttyACM0", Console::Serial("/dev/ttyACM0".into()))]
#[case("serial:usb:AB12", Console::Usb(Usb { serial: Some("AB12".into()), ..Usb::default() }))]
#[case("micropython:rfc2217://localhost:2217", Console::Rfc2217("localhost:2217".into()))]
#[case("process:agent 'a b' $x;", Console::Process(Argv::new(["agent", "a b", "$x;"].map(String::from).into()).unwrap()))]
fn an_address_names_a_console(#[case] address: &str, #[case] console: Console) {
    assert_eq!(DeviceSpec::from_address(address).unwrap().board().console, Some(console));
}

#[rstest]
fn a_bad_address_is_refused(
    #[values("/dev/ttyACM0", "openmv:", "opnemv:x", "serial:tcp://host", "process:'a", "virtual:toaster")]
    address: &str,
) {
    assert!(DeviceSpec::from_address(address).unwrap_err().help.unwrap().contains("openmv:PORT"));
}
