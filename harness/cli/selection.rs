//! The options that select cases.

use std::path::PathBuf;

use crate::wire::Version;
use crate::{run, spec};

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    /// Scenario files or folders [default: the built-in suite]
    #[arg(value_name = "PATH", help_heading = None)]
    paths: Vec<PathBuf>,
    /// Run the built-in suite as well as the scenarios given
    #[arg(long)]
    with_suite: bool,
    /// One version only: 3.1.1 or 5 [default: each that the subject speaks]
    #[arg(long, value_name = "VERSION")]
    mqtt: Option<Version>,
    /// Only the cases for this role
    #[arg(long)]
    role: Option<Role>,
    /// Only this case, scenario or folder of scenarios; `*` and `?` are wildcards
    #[arg(long = "case", value_name = "ID")]
    cases: Vec<String>,
    /// Only cases with one of these tags
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Leave out cases with these tags
    #[arg(long = "skip-tag", value_name = "TAG", value_delimiter = ',')]
    skipped_tags: Vec<String>,
    /// Only cases that check one of these statements
    #[arg(long = "statement", value_name = "ID", value_delimiter = ',')]
    statements: Vec<String>,
    /// Include the cases tagged `long`
    #[arg(long)]
    long: bool,
    /// Only the cases that did not pass in the run whose output is here
    #[arg(long, value_name = "DIR")]
    rerun_failed: Option<PathBuf>,
    /// Only this share of the cases; `merge` joins the shares
    #[arg(long, value_name = "I/N", value_parser = share)]
    shard: Option<(u32, u32)>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Role {
    /// The standard's Server.
    Broker,
    /// The standard's Client.
    Device,
}

impl From<Selection> for run::Selection {
    fn from(args: Selection) -> Self {
        Self {
            paths: args.paths,
            with_suite: args.with_suite,
            mqtt: args.mqtt,
            role: args.role.map(Into::into),
            cases: args.cases,
            tags: args.tags,
            skipped_tags: args.skipped_tags,
            statements: args.statements,
            long: args.long,
            rerun_failed: args.rerun_failed,
            shard: args.shard,
        }
    }
}

impl From<Role> for spec::Role {
    fn from(role: Role) -> Self {
        match role {
            Role::Broker => Self::Broker,
            Role::Device => Self::Device,
        }
    }
}

fn share(text: &str) -> Result<(u32, u32), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    numbers.filter(|(index, count)| (1..=*count).contains(index)).ok_or("write it as 1/4 to 4/4")
}
