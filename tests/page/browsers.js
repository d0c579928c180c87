// Starts the headless browsers, cut off from the network.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import puppeteer from "puppeteer-core";

export const WAIT_MS = 30_000;

const OPTIONS = {
  "chromium": {
    browser: "chrome", pipe: true,
    // Its sandbox does not start as root, nor in most containers.
    args: ["--no-sandbox", "--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
  },
  "firefox-esr": { browser: "firefox", args: ["--offline"] },
};

export const BROWSERS = Object.keys(OPTIONS);

/** Undefined if it is not installed. */
export const pathOf = name => process.env.PATH.split(delimiter).map(folder => join(folder, name)).find(existsSync);

export const launch = name => puppeteer.launch({ ...OPTIONS[name], executablePath: pathOf(name), timeout: 2 * WAIT_MS, protocolTimeout: WAIT_MS });
