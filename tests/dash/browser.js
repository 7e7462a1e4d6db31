// Chromium from PATH, driven by the pinned playwright-core.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "../peers/node_modules/playwright-core/index.mjs";

export function launch() {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH; scripts/install-peers installs it");
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  return chromium.launch({ executablePath, args, timeout: 180_000 });
}
