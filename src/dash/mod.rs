//! The dashboard: a page on loopback that shows the ledger and acts through `actions`.
//!
//! Pages are rendered here, with every value escaped. The script in the browser only fetches them,
//! patches them in, and sends forms.

mod actions;
mod gate;
mod html;
mod pages;
mod routes;
mod site;

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::net::TcpListener;

use crate::error::{Context, Error, Result};
use crate::team::Project;
use crate::ui;
use crate::workspace::{RunOptions, Workspace};
use gate::Gate;
use site::Site;

/// How often to look for a killed runner, which cannot record its own end.
const PULSE: Duration = Duration::from_secs(2);

pub struct Dashboard {
    listener: TcpListener,
    site: Arc<Site>,
}

impl Dashboard {
    /// Port 0 takes any that is free.
    pub async fn bind(project: Project, port: u16, options: RunOptions) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .context(|| format!("cannot listen on port {port}"))
            .map_err(|error| error.hint("leave out --port, and a free one is taken"))?;
        let site = Arc::new(Site {
            project,
            options,
            gate: Gate::new(listener.local_addr()?.port()),
            changes: AtomicU64::new(0),
            acting: Arc::default(),
        });
        Ok(Self { listener, site })
    }

    /// The address with the token.
    pub fn link(&self) -> String {
        self.site.gate.link()
    }

    /// An address that lets one browser in, for places that others can read, such as a command line.
    pub fn link_for_one_use(&self) -> String {
        self.site.gate.link_for_one_use()
    }

    pub async fn serve(self, workspace: &Workspace, until: impl Future<Output = ()>) -> Result<()> {
        let Self { listener, site } = self;
        tokio::select! {
            served = axum::serve(listener, routes::all(&site)) => served?,
            Err(error) = count_changes(workspace, &site) => return Err(error),
            () = until => {}
        }
        if site.acting.try_write().is_err() {
            ui::note("Finishing what you asked for; Ctrl-C again gives it up.");
            tokio::select! {
                _ = site.acting.write() => {}
                () = crate::sys::process::interrupted()? => {
                    return Err(Error::new("an action was given up half-way")
                        .hint("`squad-oc task list` shows where its task stands"));
                }
            }
        }
        Ok(())
    }
}

async fn count_changes(workspace: &Workspace, site: &Site) -> Result<Infallible> {
    let ledger = &workspace.ledger;
    let (mut seen, mut pulse) = (ledger.version()?, tokio::time::interval(PULSE));
    loop {
        tokio::select! {
            _ = pulse.tick() => workspace.requests().notice_dead_runner()?,
            changed = ledger.changed_since(seen) => {
                changed?;
                seen = ledger.version()?;
                site.changes.fetch_add(1, Ordering::Relaxed);
            }
        }
    }
}
