//! The repository that releases come from. It is fixed when the program is built.

use std::time::Duration;

use reqwest::Url;
use self_update::backends::github::{Update, UpdateBuilder};
use semver::Version;

use crate::error::{Context, Error, Result};
use crate::sys::net::is_loopback;
use crate::ui;

pub const UNSET: &str = "this build has no release repository";
const MAX_WAIT_FOR_DATA: Duration = Duration::from_secs(30);

const LABEL: &str = "squad-oc release repository=";
/// A field of fixed width, so that `strings` shows it and a test can rewrite it in a copy of the binary.
static STAMP: [u8; 256] = stamp(option_env!("SQUAD_OC_RELEASE_REPO"));

const fn stamp(repository: Option<&str>) -> [u8; 256] {
    let mut field = [0; 256];
    let (label, rest) = field.split_at_mut(LABEL.len());
    label.copy_from_slice(LABEL.as_bytes());
    if let Some(repository) = repository {
        let (value, _) = rest.split_at_mut(repository.len());
        value.copy_from_slice(repository.as_bytes());
    }
    field
}

pub struct Source {
    /// As it was given to the build: `OWNER/NAME`, or `API_URL/OWNER/NAME`.
    pub address: String,
    api: Url,
    owner: String,
    name: String,
}

impl Source {
    pub fn of_this_build() -> Result<Option<Self>> {
        let field = String::from_utf8_lossy(&std::hint::black_box(&STAMP)[const { LABEL.len() }..]);
        let address = field.trim_end_matches('\0');
        if address.is_empty() {
            return Ok(None);
        }
        Self::parse(address).map(Some).ok_or_else(|| {
            Error::new(format!(
                "this build's release repository, `{address}`, is not valid"
            ))
            .hint("build it with SQUAD_OC_RELEASE_REPO=OWNER/NAME, or https://API/OWNER/NAME")
        })
    }

    fn parse(address: &str) -> Option<Self> {
        let mut parts = address.rsplitn(3, '/');
        let (name, owner) = (parts.next()?, parts.next()?);
        let api = Url::parse(parts.next().unwrap_or("https://api.github.com")).ok()?;
        let is_safe = api.scheme() == "https" || is_loopback(&api);
        (is_safe && !name.is_empty() && !owner.is_empty()).then(|| Self {
            address: address.into(),
            api,
            owner: owner.into(),
            name: name.into(),
        })
    }

    /// The version of the latest release, or `None` if there is none with a tag like `v1.2.3`. Blocks.
    pub fn latest(&self) -> Result<Option<Version>> {
        use self_update::Error::{NotFound, RateLimited, SemVer};
        let failed = |error: self_update::Error, hint: &str| {
            let asked = format!("cannot ask {} for its latest release", self.address);
            Err(Error::from(error).context(asked).hint(hint))
        };
        ui::busy("Looking for the latest release");
        match self.updater()?.build()?.get_latest_release() {
            Ok(releases) => Ok(releases.latest().and_then(|it| it.version().parse().ok())),
            Err(NotFound { .. } | SemVer(_)) => Ok(None),
            Err(error @ RateLimited { .. }) => failed(error, "try again in an hour"),
            Err(error) => failed(error, "check your connection, then try again"),
        }
    }

    /// Sends no token: the user's may belong to another host.
    pub fn updater(&self) -> Result<UpdateBuilder> {
        // Not a limit on the whole request, so a slow download still finishes.
        let http = reqwest::blocking::Client::builder().timeout(MAX_WAIT_FOR_DATA);
        let http = if is_loopback(&self.api) {
            http.no_proxy()
        } else {
            http.https_only(true)
        };
        let mut updater = Update::configure();
        updater
            .api_base_url(self.api.as_str().trim_end_matches('/'))
            .repo_owner(&self.owner)
            .repo_name(&self.name)
            .tag_prefix("v")
            .bin_name("squad-oc")
            .current_version(super::running_version().to_string())
            .reqwest_client(http.build().context(|| "cannot set up HTTPS")?)
            .unattended();
        Ok(updater)
    }
}

#[cfg(test)]
mod tests {
    use super::Source;

    #[test]
    fn an_address_is_on_github_or_names_an_encrypted_api() {
        let api = |address| Source::parse(address).map(|source| source.api.to_string());
        assert_eq!(api("acme/tools").unwrap(), "https://api.github.com/");
        assert_eq!(
            api("https://git.example/api/v3/acme/tools").unwrap(),
            "https://git.example/api/v3"
        );
        for bad in ["tools", "acme/", "a/b/c", "http://git.example/acme/tools"] {
            assert_eq!(api(bad), None, "{bad}");
        }
    }
}
