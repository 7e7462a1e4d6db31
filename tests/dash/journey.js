// One user's day in the dashboard. journey.rs starts it in a scratch project, with the link on stdin.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { launch } from "./browser.js";

const { link, hostile } = JSON.parse(readFileSync(0, "utf8"));
const { origin } = new URL(link);
const asShown = hostile.replace("\u202e", "‹U+202E›");
const browser = await launch();
const context = await browser.newContext({ reducedMotion: "reduce" });
context.setDefaultTimeout(120_000);
const page = await context.newPage();

const mishaps = [];
page.on("pageerror", (error) => mishaps.push(error.message));
page.on("console", (message) => /policy|trusted/i.test(message.text()) && mishaps.push(message.text()));
page.on("request", (request) => {
  if (!request.url().startsWith(origin) || /\/(seized|x)$/.test(request.url())) mishaps.push(request.url());
});

function squad(...args) {
  const { status, stdout, stderr } = spawnSync("squad-oc", args, { encoding: "utf8" });
  assert.ok(status === 0 || /did not get to ready/.test(stderr), stderr);
  return stdout;
}
const add = (...args) => squad("task", "add", ...args, "--member", "backend");
const task = (id) => JSON.parse(squad("task", "show", `${id}`, "--json"));
const sees = (text, within = "main") => page.locator(within).getByText(text).first().waitFor();
const click = (name, within = "main") => page.locator(within).getByRole("button", { name, exact: true }).click();
const isIn = (state, within) => page.locator(`${within} .state.${state}`).waitFor();
const focus = () => page.evaluate(() => document.activeElement.id);

async function confirm(name, question) {
  await sees(question, "#confirm");
  await click(name, "#confirm");
}

async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function open(address) {
  await page.goto("about:blank");
  await page.goto(`${origin}/#/${address}`);
  await page.locator("main h1").waitFor();
}

async function theLinkIsNeeded() {
  await page.goto(`${origin}/#token=wrong`);
  await sees("Open your link", "#locked");
  await page.goto(link);
  await sees("No tasks yet");
  assert.equal(page.url(), `${origin}/#/needs`);
  assert.deepEqual(await context.cookies(), []);
  for (const [key, text] of [["3", "Nothing spent"], ["5", "Nothing decided yet"], ["2", "No tasks yet"], ["1", "Needs you"]]) {
    await press(key);
    await sees(text);
  }
}

/** As a server that an agent has started on loopback would be, if the user had a look at it. */
async function aPageOnAnotherPortGetsNothing() {
  const heard = [];
  const server = createServer((request, reply) => reply.end(`${heard.push(JSON.stringify(request.headers))}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const other = await context.newPage();
  await other.goto(`http://127.0.0.1:${server.address().port}/`);
  const token = link.split("=")[1];
  const got = await other.evaluate(async ([dash, stolen]) => {
    const reply = fetch(`${dash}/view/board`, { headers: { authorization: `Bearer ${stolen}` } });
    return [localStorage.length, await reply.then(() => "read", () => "refused")];
  }, [origin, token]);
  assert.deepEqual(got, [0, "refused"]);
  assert.ok(heard.length > 0 && !heard.join().includes(token));
  await other.close();
  server.close();
}

async function aQueueIsStarted() {
  add("Round refunds");
  add(`Document ${hostile}`, "--body", hostile);
  add("Speed up the search");
  await sees("3 tasks are queued, and nothing is working on them");
  await click("Start the queue");
  await sees("2 tasks cannot go on without you. 1 is ready to merge.");
  assert.equal(await page.title(), "(3) Needs you · project");
}

async function typingOutlivesChanges() {
  await page.locator("#card-1").getByLabel("to even").check();
  await page.locator("#words-1").pressSequentially("alys");
  await press("ArrowLeft", "ArrowLeft");
  squad("task", "discard", "2");
  await page.locator("#card-2").waitFor({ state: "detached" });
  squad("task", "retry", "2");
  await isIn("ready", "#card-2");
  await page.keyboard.type("wa");
  assert.equal(await page.locator("#words-1").inputValue(), "always");
  assert.ok(await page.locator("#card-1").getByLabel("to even").isChecked());
  await page.reload();
  assert.equal(await page.locator("#words-1").inputValue(), "always");
}

async function hostileTextStaysText() {
  squad("decide", `Invoices ${hostile}`);
  squad("task", "plan", "Go faster");
  const pages = {
    needs: 4, board: 1, "board?q=document": 1, "task/1": 2, "task/2": 6, "task/2/diff": 3, "task/2/log": 3, "task/4": 2,
    "task/2/trace": 1, decisions: 1, [`decisions?q=${encodeURIComponent(hostile)}`]: 1, "cost?by=task": 1,
  };
  for (const [address, times] of Object.entries(pages)) {
    await open(address);
    const text = await page.locator("main").textContent();
    assert.ok(text.split(asShown.slice(0, 60)).length > times, `${address}: ${text}`);
    assert.equal(await page.locator("main :is(img, script, [onerror])").count(), 0, address);
    assert.equal(await page.evaluate("window.seized"), undefined);
  }
}

async function everyPageFitsAPhoneInTheDark() {
  await page.setViewportSize({ width: 360, height: 700 });
  await page.emulateMedia({ colorScheme: "dark" });
  const isDark = async () => Number(/\d+/.exec(await page.evaluate("getComputedStyle(document.body).backgroundColor"))) < 128;
  for (const address of ["needs", "board", "task/2", "task/2/diff", "task/2/trace", "cost?by=task", "team", "decisions", "new"]) {
    await page.goto(`${origin}/#/${address}`);
    await page.reload();
    await page.locator("main h1").waitFor();
    const overflow = await page.evaluate("document.documentElement.scrollWidth > innerWidth");
    assert.deepEqual([overflow, await isDark()], [false, true], address);
  }
  await press("Escape", "t");
  await open("needs");
  assert.equal(await isDark(), false);
  await page.setViewportSize({ width: 1200, height: 800 });
}

async function aQuestionIsAnsweredByKeyboard() {
  await press("?");
  await sees("Go to a page", "#keys");
  await press("Escape", "j", "j");
  assert.equal(await focus(), "card-3");
  await press("k", "a", "ArrowDown", "Tab");
  assert.equal(await focus(), "words-1");
  await press("Control+Enter");
  await sees("t1 goes on in the background", "#toasts");
  await isIn("ready", "#card-1");
  assert.equal(await page.locator("#words-1").inputValue(), "");
}

async function aStuckTaskIsRetried() {
  await isIn("needs-you", "#card-3");
  await page.locator("#words-3").fill("look at the index");
  await click("Retry", "#card-3");
  await isIn("ready", "#card-3");
  assert.equal(task(3).rounds, 2);
}

async function aChangeIsReadMergedAndTakenOut() {
  await page.locator("#card-2").focus();
  await press("d");
  await sees("3 files changed +1,602 −0");
  assert.deepEqual(await page.locator("[id='file-README%2Emd'] tr.added td").allTextContents(), ["", "2", "more"]);
  await press("]");
  await sees("Page 2 of 2");
  await sees("1600", ".diff");
  await press("w");
  await sees("bash", ".waterfall");
  await press("o");
  await sees("passed", "#checks");
  await sees("Lead approved", "#review");
  await sees("Backend is working (round 1)", "#timeline");
  await press("m");
  await confirm("Cancel", "into your files, uncommitted?");
  assert.ok(!existsSync("numbers.txt"));
  await press("m", "Enter");
  await sees("Merged t2: 3 files", "#toasts");
  assert.equal(readFileSync("README.md", "utf8"), "A project\nmore\n");
  await click("Undo the merge");
  await confirm("Undo the merge", "Take t2 out");
  await isIn("ready", "#task-2");
  assert.ok(!existsSync("numbers.txt"));
}

async function onlyWhatWasSeenAndPassesIsMerged() {
  await press("1");
  await click("Merge", "#card-3");
  squad("task", "discard", "3");
  await confirm("Merge", "Speed up");
  await sees("t3 has changed since you looked", "#toasts");
  // The team's checks of this moment count, not those from when the dashboard started.
  writeFileSync(".squad/squad.toml", 'checks = ["test ! -e rounding.txt || { cat hostile.txt; exit 1; }"]');
  await click("Merge", "#card-1");
  await confirm("Merge", "Round refunds");
  await sees("passes alone, but together with your files", "#toasts");
  assert.ok(!existsSync("index.txt") && !existsSync("rounding.txt"));
  await page.locator("#words-1").fill("Rename it");
  await click("Send back", "#card-1");
  await isIn("needs-you", "#card-1");
  assert.ok(task(1).history.some(({ text }) => text.endsWith("granted: Rename it")));
  await open("task/1");
  await sees(asShown, "#checks .bad pre");
  await press("1");
  await click("Discard", "#card-1");
  await confirm("Discard", "Discard t1");
  await page.locator("#card-1").waitFor({ state: "detached" });
  assert.equal(task(1).state, "discarded");
}

async function aNewTaskIsFollowedStoppedAndBroughtBack() {
  await press("n");
  await page.locator("#new-title:focus").pressSequentially("Cache rates");
  await page.getByLabel("Who").selectOption("Backend");
  await click("Start");
  await sees("cache.txt", "#task-5 .activity");
  await press("s");
  await confirm("Stop", "Its edits are kept");
  await sees("Stopped by you");
  await click("Bring it back");
  await isIn("working", "#task-5");
  await press("2");
  await page.locator("#column-running #tile-5").focus();
  writeFileSync(`${process.env.HOME}/gate`, "");
  await page.locator("#column-ready #tile-5").waitFor();
  assert.equal(await focus(), "tile-5");
}

async function aPlanIsCarriedOut() {
  await open("task/4");
  await click("Carry it out");
  await confirm("Carry it out", "1 task");
  await sees("Started 1 task", "#toasts");
  assert.equal(task(6).title, "Cache the plan's part");
}

async function thingsAreFound() {
  squad("decide", "Refunds are rounded to even");
  for (const [key, words, found, left] of [
    ["2", "SPEED search", "Speed up", "Round refunds"],
    ["4", "tester", "Tester", "Frontend"],
    ["5", "refund", "rounded to even", "Invoices"],
  ]) {
    await press("Escape", key);
    await sees(left);
    await press("/");
    await page.keyboard.type(words, { delay: 30 });
    await page.locator("main").getByText(left).first().waitFor({ state: "detached" });
    await sees(found);
    assert.equal(await page.locator("input:focus").inputValue(), words);
  }
}

async function windowsAreSeenAndAnswered() {
  for (const name of ["ada", "bob"]) squad("window", "join", name);
  squad("task", "add", "Tidy the logs", "--window", "ada");
  await open("task/7");
  await sees("its window has not acknowledged it");
  squad("window", "ack", "7", "--as", "ada");
  await sees("with the window ada (active)");
  await press("2");
  await sees("with the window ada (active)", "#column-running");
  await page.locator("#tile-7").click();
  squad("window", "send", "bob", `Mine: ${hostile}`, "--task", "7", "--as", "ada");
  await sees(`Mine: ${asShown}`, "#mail");
  squad("window", "ping", "--seconds", "0", "--as", "ada");
  await press("4");
  await sees("Tidy the logs", "#window-ada");
  await sees("Active", "#window-ada");
  await sees("On stand-by", "#window-bob");
  await sees("unread", "#mail");
  squad("window", "ask", "user", `Keep them? ${hostile}`, "--as", "ada");
  await press("1");
  await sees(`Keep them? ${asShown}`);
  await press("j", "a");
  await page.keyboard.type("For a week");
  await press("Control+Enter");
  await page.getByText("From the window ada").waitFor({ state: "detached" });
  assert.match(squad("window", "mail", "--as", "ada"), /For a week/);
}

async function costIsThatOfUsage() {
  await open("task/6");
  await page.locator("#task-6 .state:is(.ready, .needs-you)").waitFor();
  const { total, rows } = JSON.parse(squad("usage", "--by", "model", "--json"));
  await open("cost");
  await sees(total.tokens.total.toLocaleString("en"), "#figures");
  await sees(total.price, "#figures");
  assert.equal(await page.locator(".bars > div").count(), 14);
  assert.ok((await page.locator(".bars rect").last().boundingBox()).height > 0);
  await page.getByRole("link", { name: "Model", exact: true }).click();
  await sees(rows[0].model, ".shares");
  assert.equal(await page.locator(".shares tbody tr").count(), rows.length);
  squad("capacity", "claude", "95");
  squad("capacity", "opencode", "95");
  await open("cost");
  await sees("Red zone", "#today");
}

async function everyTaskHasItsPages() {
  add("Wait for the logs", "--after", "7");
  add("Read only", "--read-only");
  squad("task", "merge", "2");
  const headers = { authorization: `Bearer ${link.split("=")[1]}` };
  for (const { id } of JSON.parse(squad("task", "list", "--json"))) {
    for (const tab of ["", "/diff", "/trace", "/log"]) {
      const reply = await fetch(`${origin}/view/task/${id}${tab}`, { headers });
      assert.equal(reply.status, 200, await reply.text());
    }
  }
  await open("board?group=ended");
  await sees("Finished: 4 tasks");
}

async function aLostServerIsNoticed() {
  await context.setOffline(true);
  await sees("The dashboard has stopped", "body");
  await context.setOffline(false);
  await page.locator("#offline").waitFor({ state: "hidden" });
}

try {
  for (const scene of [
    theLinkIsNeeded, aPageOnAnotherPortGetsNothing, aQueueIsStarted, typingOutlivesChanges, hostileTextStaysText,
    everyPageFitsAPhoneInTheDark, aQuestionIsAnsweredByKeyboard, aStuckTaskIsRetried, aChangeIsReadMergedAndTakenOut,
    onlyWhatWasSeenAndPassesIsMerged, aNewTaskIsFollowedStoppedAndBroughtBack, aPlanIsCarriedOut, thingsAreFound,
    costIsThatOfUsage, windowsAreSeenAndAnswered, everyTaskHasItsPages, aLostServerIsNoticed,
  ]) {
    console.log(scene.name);
    await scene();
    assert.deepEqual(mishaps, []);
  }
  console.log("the end");
} catch (error) {
  console.log(await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
