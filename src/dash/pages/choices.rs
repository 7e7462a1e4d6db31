//! What follows `?` in a page's address.

use serde::{Deserialize, Serialize};

use crate::actions::tasks::Group;
use crate::report::usage::By;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// Words to search for.
    pub q: String,
    pub page: usize,
    pub group: Option<Group>,
    pub days: Option<u16>,
    pub by: Option<By>,
    pub unit: Option<Unit>,
}

/// What the length of a bar stands for.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Dollars,
    Tokens,
}
