//! Tests against real peers. Each is ignored until `fixtures/lab/run` has installed them.

mod adapters;
mod agents;
mod bad_link;
mod bare_metal;
mod battery_camera;
#[path = "../product/bench.rs"]
#[expect(dead_code, reason = "the product tests use the rest")]
mod bench;
mod browser;
mod capture_kinds;
mod captures;
mod ci_examples;
mod console;
mod contracts;
mod cortex_m;
mod decoding;
mod explore;
mod field_faults;
mod formats;
mod habits;
mod installed;
mod micropython;
mod mosquitto;
mod pages;
mod plain_certificates;
#[path = "../program.rs"]
mod program;
mod prove;
mod published;
mod reference_broker;
mod release;
mod remote;
mod repl;
mod reports;
mod repro;
mod small_tls;
mod support;
mod tools;
mod unlike_brokers;
