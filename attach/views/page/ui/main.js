/* Starts the page. Its data and its template stay as they came, so that a copy which the browser saves starts too. */
/* global Profile, unpack, Clock, Page, Controls, showAbout, byId, textElement */

async function main() {
  /** @type {Description} */
  const description = JSON.parse(byId("description").textContent ?? "");
  const profile = new Profile(description, await unpack(byId("samples").textContent ?? ""));
  byId("app").replaceChildren(/** @type {HTMLTemplateElement} */ (byId("template")).content.cloneNode(true));
  showAbout(description);
  const page = new Page(profile, new Clock(description.sides[0])), controls = new Controls(page);
  page.show();
  controls.focusView();
}

byId("app").replaceChildren();
main().catch(error => {
  byId("app").replaceChildren(textElement("p", `This page is damaged, or needs a newer browser: ${error}`, "message"));
});
