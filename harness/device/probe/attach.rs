//! Finds the probe and the chip that a rig names, and attaches.

use std::time::Duration;

use itertools::Itertools;
use probe_rs::config::{MemoryRegion, Registry, RegistryError};
use probe_rs::probe::list::{Accessibility, Lister, ProbeListItem};
use probe_rs::probe::{DebugProbeInfo, DebugProbeSelector};
use probe_rs::{Permissions, Session, Target};

use super::causes;
use crate::error::{InputError, RigError};
use crate::input;
use crate::rig::Probe;

/// After a failed attempt, for a chip that is still coming out of reset.
const SETTLE: Duration = Duration::from_millis(100);

/// Also returns the session's number for the core that runs the firmware.
pub fn attach(settings: &Probe) -> Result<(Session, usize), RigError> {
    let mut registry = Registry::from_builtin_families();
    let chip = find_chip(settings, &mut registry)?;
    let core = find_core(settings, &chip)?;
    // probe-rs gives a core 100 ms to halt after the reset, which a slow reset line or supply can miss.
    let tries = if settings.under_reset { 3 } else { 1 };
    let mut attempts = vec![(chip.clone(), core); tries];
    // It also wants every core to answer, and one that the firmware has yet to start, as an H747's M4, does not.
    if chip.cores.len() > 1 {
        attempts.extend(vec![(with_one_core(chip.clone(), core), 0); tries]);
    }
    let mut failures = Vec::new();
    for (target, core) in attempts {
        // These permissions forbid the mass erase that unlocking a protected chip would take.
        let session = match (open(settings)?, settings.under_reset) {
            (probe, true) => {
                probe.attach_under_reset_with_registry(target, Permissions::default(), &registry)
            }
            (probe, false) => probe.attach_with_registry(target, Permissions::default(), &registry),
        };
        match session {
            Ok(session) => return Ok((session, core)),
            Err(error) => failures.push(causes(&error)),
        }
        if settings.under_reset {
            // A failure may leave the board held in reset.
            let _ = open(settings).map(|mut probe| probe.target_reset_deassert());
        }
        std::thread::sleep(SETTLE);
    }
    let why = failures.iter().unique().join("; then ");
    Err(RigError::new(format!("the debug probe finds no {}: {why}", chip.name)).cure(
        "check `chip`, the board's power and the wires; firmware that sleeps or reuses the debug pins \
         needs `under_reset: true`",
    ))
}

fn find_core(settings: &Probe, chip: &Target) -> Result<usize, RigError> {
    let Some(name) = &settings.core else { return Ok(0) };
    chip.core_index_by_name(name).ok_or_else(|| {
        let cores = chip.cores.iter().map(|core| &core.name).join(", ");
        RigError::new(format!("{} has no core `{name}`", chip.name)).cure(format!("its cores are: {cores}"))
    })
}

/// The chip as that core sees it.
fn with_one_core(mut chip: Target, core: usize) -> Target {
    chip.cores = vec![chip.cores.swap_remove(core)];
    let keep = |cores: &mut Vec<String>| {
        cores.retain(|name| *name == chip.cores[0].name);
        !cores.is_empty()
    };
    chip.memory_map.retain_mut(|region| match region {
        MemoryRegion::Ram(region) => keep(&mut region.cores),
        MemoryRegion::Nvm(region) => keep(&mut region.cores),
        MemoryRegion::Generic(region) => keep(&mut region.cores),
    });
    // An algorithm that names no core runs on any.
    chip.flash_algorithms.retain_mut(|algorithm| algorithm.cores.is_empty() || keep(&mut algorithm.cores));
    chip
}

fn open(settings: &Probe) -> Result<probe_rs::probe::Probe, RigError> {
    let selector = settings.selector.as_deref().map(str::parse::<DebugProbeSelector>).transpose();
    let selector = selector.map_err(|error| {
        RigError::new(format!("the probe's `selector` is not valid: {}", causes(&error)))
            .cure("write VID:PID or VID:PID:SERIAL, as `mqtt-hil doctor` prints them")
    })?;
    let found = choose(Lister::new().list_with_access(selector.as_ref()), settings)?;
    let mut probe = found.open().map_err(|error| {
        RigError::new(format!("cannot open the debug probe {}: {}", describe(&found), causes(&error)))
            .cure("check that it is plugged in or its server is running, and that no debugger is using it")
    })?;
    if let Some(speed) = settings.speed {
        probe.set_speed(speed.clamp(1, 1_000_000)).map_err(|error| {
            RigError::new(format!("the debug probe cannot run at {speed} kHz: {}", causes(&error)))
                .cure("choose another `speed`, or leave it out")
        })?;
    }
    Ok(probe)
}

fn find_chip(settings: &Probe, registry: &mut Registry) -> Result<Target, RigError> {
    if let Some(file) = &settings.target_file {
        let text = input::read_text(file).map_err(|error| error.message);
        let added =
            text.and_then(|text| registry.add_target_family_from_yaml(&text).map_err(|it| causes(&it)));
        added.map_err(|why| {
            RigError::new(format!("cannot use the target file {}: {why}", file.display()))
                .cure("`target_file` is a probe-rs target description, as `target-gen` writes one")
        })?;
    }
    registry.get_target_by_name(&settings.chip).map_err(|error| {
        if !matches!(error, RegistryError::ChipNotFound(_)) {
            return RigError::new(causes(&error)).cure("write the chip's full name in `chip`");
        }
        let chips = registry.families().iter().flat_map(|family| &family.variants).map(|chip| &*chip.name);
        let unknown = InputError::unknown("chip", &settings.chip, chips);
        let otherwise = "`probe-rs chip list` has the names; any other chip needs a `target_file`";
        RigError::new(unknown.message).cure(unknown.help.unwrap_or(otherwise.into()))
    })
}

fn choose(attached: Vec<ProbeListItem>, settings: &Probe) -> Result<DebugProbeInfo, RigError> {
    let list = |probes: &[&ProbeListItem]| probes.iter().map(|probe| describe(&probe.info)).join(", ");
    let (matching, others): (Vec<_>, Vec<_>) =
        attached.iter().partition(|it| settings.serial.is_none() || it.info.serial_number == settings.serial);
    match matching[..] {
        [probe] if probe.accessibility == Accessibility::PermissionDenied => {
            Err(RigError::new(format!("no permission to use the debug probe {}", describe(&probe.info)))
                .cure("install probe-rs's udev rules (69-probe-rs.rules), and plug the probe in again"))
        }
        [probe] => Ok(probe.info.clone()),
        [] => {
            let wanted = settings.selector.iter().chain(&settings.serial).map(|it| format!(" {it}")).join("");
            let instead = if others.is_empty() { String::new() } else { format!(", only {}", list(&others)) };
            Err(RigError::new(format!("no debug probe{wanted} is attached{instead}"))
                .cure("plug it in; `mqtt-hil doctor` lists the probes, for `selector` and `serial`"))
        }
        _ => Err(RigError::new(format!("several debug probes fit: {}", list(&matching)))
            .cure("name one with the probe's `serial`")),
    }
}

fn describe(probe: &DebugProbeInfo) -> String {
    let serial = probe.serial_number.iter().map(|serial| format!(":{serial}")).join("");
    format!("{} ({:04x}:{:04x}{serial})", probe.identifier, probe.vendor_id, probe.product_id)
}

#[cfg(test)]
mod tests {
    use probe_rs::probe::stlink::StLinkFactory;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(&["A"], None, "A")]
    #[case(&["A", "B"], Some("B"), "B")]
    #[case(&[], None, "no debug probe is attached")]
    #[case(&["A"], Some("B"), "no debug probe B is attached, only ST (0483:374b:A)")]
    #[case(&["A", "B"], None, "several debug probes fit: ST (0483:374b:A), ST (0483:374b:B)")]
    fn only_a_probe_that_is_surely_meant_is_chosen(
        #[case] serials: &[&str],
        #[case] wanted: Option<&str>,
        #[case] expected: &str,
    ) {
        let probe = |serial: &&str| {
            let serial = Some(serial.to_string());
            ProbeListItem::accessible(DebugProbeInfo::new(
                "ST",
                0x483,
                0x374b,
                serial,
                &StLinkFactory,
                None,
                false,
            ))
        };
        let settings = Probe { serial: wanted.map(Into::into), ..Probe::default() };
        let chosen = choose(serials.iter().map(probe).collect(), &settings);
        assert_eq!(chosen.map_or_else(|error| error.message, |it| it.serial_number.unwrap()), expected);
    }

    #[rstest]
    #[case(None, "cm7")]
    #[case(Some("cm4"), "cm4")]
    fn either_core_of_an_h747_can_be_flashed_without_the_other(
        #[case] core: Option<&str>,
        #[case] name: &str,
    ) {
        let settings = Probe { chip: "STM32H747XI".into(), core: core.map(Into::into), ..Probe::default() };
        let chip = find_chip(&settings, &mut Registry::from_builtin_families()).unwrap();
        let alone = with_one_core(chip.clone(), find_core(&settings, &chip).unwrap());
        assert_eq!(alone.cores.iter().map(|core| &*core.name).collect::<Vec<_>>(), [name]);
        assert_eq!(alone.memory_region_by_address(0x0804_0000).unwrap().cores(), [name]);
        assert!(
            alone.flash_algorithms.iter().any(|it| it.flash_properties.address_range.contains(&0x0804_0000))
        );
    }

    #[test]
    fn a_misspelt_chip_gets_a_suggestion() {
        let settings = Probe { chip: "SMT32H743VI".into(), ..Probe::default() };
        let error = find_chip(&settings, &mut Registry::from_builtin_families()).unwrap_err();
        assert_eq!(error.cure.unwrap(), "did you mean `STM32H743VI`?");
    }
}
