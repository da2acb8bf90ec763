//! JSON Schemas of the files that users write or read.

#[derive(Clone, Copy, Debug)]
pub enum FileFormat {
    Rig,
    Scenario,
    Report,
    Waivers,
}

pub fn text(format: FileFormat) -> String {
    let schema = match format {
        FileFormat::Rig => crate::rig::schema().to_value(),
        FileFormat::Scenario => crate::scenario::schema(),
        FileFormat::Report => schemars::schema_for!(crate::report::json::Document).to_value(),
        FileFormat::Waivers => schemars::schema_for!(Vec<crate::model::Waiver>).to_value(),
    };
    format!("{schema:#}\n")
}
