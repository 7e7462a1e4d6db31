//! Who the user is, according to git's configuration.

use std::path::Path;

use super::{Git, Repository};
use crate::error::Result;

impl Repository {
    /// `user.name` as it applies in `folder`, which need not be in a repository.
    pub async fn user_name_in(folder: &Path) -> Result<Option<String>> {
        Git::new(folder, &["config", "user.name"]).answer().await
    }
}
