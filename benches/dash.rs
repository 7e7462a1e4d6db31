//! Each page of the dashboard, on a new project and on a very large one.

use std::time::Instant;

use crate::everything::typical;
use crate::large;

const PAGES: &str = "needs board board?group=ended board?q=number+77 task/2 task/2/diff task/2/trace \
    task/2/log cost cost?days=90&by=task team decisions decisions?q=invoice+rounding";

pub fn on_new_and_large() {
    let worlds = large::both();
    let dashboards = worlds.each_ref().map(|world| world.start_dash(&[]));
    println!("\n| Page | New | Large | Size, large |\n|---|---|---|---|");
    for page in PAGES.split(' ') {
        let [new, large] = dashboards.each_ref().map(|dash| {
            typical(|| {
                let start = Instant::now();
                dash.view(page);
                start.elapsed()
            })
        });
        let size = dashboards[1].view(page).len() >> 10;
        println!("| `{page}` | {new:.1?} | {large:.1?} | {size} KB |");
    }
}
