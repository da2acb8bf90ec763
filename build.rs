//! The suite is embedded folder by folder, and cargo would not notice a new file by itself.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
}
