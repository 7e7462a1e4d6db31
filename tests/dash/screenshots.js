// The second half of scripts/screenshots: `node screenshots.js LINK FOLDER`.

import { launch } from "./browser.js";

const [link, folder] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1120, height: 830 }, deviceScaleFactor: 1.25, reducedMotion: "reduce" });

await page.goto(link);
await page.getByText("bash cargo test").waitFor({ timeout: 120_000 });
await page.screenshot({ path: `${folder}/dash.png` });

await page.emulateMedia({ colorScheme: "dark" });
await page.goto(new URL("#/task/1/trace", link).href);
await page.locator(".waterfall").waitFor();
await page.screenshot({ path: `${folder}/dash-trace.png` });
await browser.close();
