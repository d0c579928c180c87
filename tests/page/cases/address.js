// The view in the page's address.
import { deepEqual, equal } from "node:assert/strict";
import { test } from "../harness.js";
import { flame } from "../inputs.js";
import { shopPage, SMALL, SMALL_LAYOUT, smallPage } from "./profiles.js";

const viewOf = async tab => [await tab.layout(), await tab.texts("#summary, #matched, #crumbs li, #threads-label, [aria-pressed=true]")];

test("Back, Forward, a reload and a link each give the view again", async tab => {
  await tab.open(shopPage());
  const views = [await viewOf(tab)];
  for (const action of [
    () => tab.fill("#from", "3"), () => tab.zoom("http-2"), () => tab.press("j"), () => tab.press("r"), () => tab.press("/", "l", "o", "g"),
  ]) {
    await action();
    views.push(await viewOf(tab));
  }
  equal(new Set(views.map(String)).size, views.length);
  const hash = await tab.hash();
  for (const view of views.slice(0, -1).reverse()) {
    await tab.go(-1);
    deepEqual(await viewOf(tab), view);
  }
  await tab.go(2);
  await tab.reload();
  deepEqual(await viewOf(tab), views[2]);
  await tab.open(shopPage(), { hash });
  deepEqual(await viewOf(tab), views.at(-1));
});

test("an address means the same in a page that is written anew, and nonsense in it is ignored", async tab => {
  await tab.open(smallPage());
  await tab.zoom("App.walk");
  await tab.openThreads();
  await tab.click(".choice label", "gc");
  await tab.open(flame(["new;Other.first 7", ...SMALL]), { hash: await tab.hash() });
  deepEqual(await tab.texts("#summary, #crumbs li"), ["87 of 107 counts", "all", "main", "App.run", "App.walk"]);
  await tab.open(smallPage(), { hash: "#view=__proto__&from=x&to=-1&only=zz&hide=.&zoom=9.%&root=1&method=1e99&before=1" });
  deepEqual(await tab.layout(), SMALL_LAYOUT);
});
