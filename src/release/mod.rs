//! Finding and installing a newer release of this program. Only `update-check` and
//! `upgrade --self` come here.

mod check;
mod install;
mod manager;
mod source;

pub use check::check;
pub use install::{Upgrade, upgrade};

use semver::Version;

fn running_version() -> Version {
    Version::parse(env!("CARGO_PKG_VERSION")).expect("Cargo accepts only such versions")
}

fn is_newer(version: &Version) -> bool {
    version.cmp_precedence(&running_version()).is_gt()
}
