//! Judging by more than the standard: a product's contract, or the limits of a cloud service.

use std::sync::Arc;

use bytes::Bytes;

use super::result::Finding;
use crate::spec::Rule;
use crate::wire::{Side, Version};

/// Sees each packet of one connection, as the monitor does.
pub trait Inspector: Send {
    /// What its sender is charged with. The caller sets the event of each one's evidence.
    fn packet(&mut self, from: Side, frame: &Bytes, version: Version) -> Vec<Finding>;

    /// The rules that applied to what that side sent, and that it kept.
    fn kept(&self, side: Side) -> Vec<Rule>;
}

/// Makes one for each connection.
pub type Inspectors = Arc<dyn Fn() -> Box<dyn Inspector> + Send + Sync>;
