//! The `mqtt-hil` program.

fn main() -> std::process::ExitCode {
    mqtt_hil::cli::main()
}
