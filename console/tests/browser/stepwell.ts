/** A server and a browser for the tests of one file, and a page for each test. */
import { readFileSync } from "node:fs";
import type { Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeEach, expect } from "vitest";
import { launch, type Options } from "./launch";

export async function serve(options?: Options) {
  const { newPage, stop, ...stepwell } = await launch(options);
  const { origin } = stepwell;

  let page: Page;
  let complaints: string[];
  beforeEach(async () => {
    complaints = [];
    page = await newPage();
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("dialog", (dialog) => complaints.push(`a script opened a dialog: ${dialog.message()}`));
    // Chromium logs each refused API call, which is no fault. Breaches of the policy are reported just below.
    page.on(
      "console",
      (line) =>
        line.type() === "error" &&
        !/status of 4|^Applying inline style/.test(line.text()) &&
        complaints.push(line.text()),
    );
    await page.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) => {
        // When one types over coloured text, Chromium itself tries to keep the colour in a style attribute.
        const isTyping = event
          .composedPath()
          .some((node) => node instanceof HTMLElement && node.isContentEditable);
        if (!isTyping) console.error(`breach of ${event.effectiveDirective}`);
      }),
    );
    page.on(
      "request",
      (request) => new URL(request.url()).port !== new URL(origin).port && complaints.push(request.url()),
    );
  });
  afterEach(async () => {
    await page.close();
    expect(complaints).toEqual([]);
  });
  afterAll(stop);

  return {
    ...stepwell,
    async open(route: string, from = origin) {
      await page.goto(`${from}/#/${route}`);
      return page;
    },
  };
}

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });

/** A state's box on the graph. */
export const state = (page: Page, name: string) => page.locator(".state", { has: button(page, name) });

export const statusOf = (page: Page, name: string) =>
  expect.poll(() => state(page, name).getAttribute("data-status"));

/** The text of an editor, without its white space. */
export const codeIn = (within: Page | Locator, label: string) =>
  expect.poll(async () =>
    (await within.getByRole("textbox", { name: label, exact: true }).innerText()).replace(/\s/g, ""),
  );

/** Picks an item from a menu, and reads the file that this downloads. */
export async function downloaded(page: Page, menu: string, item: string): Promise<string> {
  await button(page, menu).click();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, item).click()]);
  return readFileSync(await download.path(), "utf8");
}
