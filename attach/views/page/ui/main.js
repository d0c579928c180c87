/* Starts the page. Its data and its template stay as they came, so that a copy which the browser saves starts too. */
/* global readProfiles, EventChooser, byId, textElement */

async function main() {
  /** @type {Description[]} */
  const descriptions = JSON.parse(byId("description").textContent ?? "");
  return new EventChooser(await readProfiles(descriptions, byId("samples").textContent ?? ""));
}

byId("app").replaceChildren();
main().catch(error => {
  byId("app").replaceChildren(textElement("p", `This page is damaged, or needs a newer browser: ${error}`, "message"));
});
