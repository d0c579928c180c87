/* Starts the page. Its data and its template stay as they came, so that a copy which the browser saves starts too. */
/* global readProfiles, readTimeline, EventChooser, byId, textElement */

async function main() {
  const data = (/** @type {string} */ id) => byId(id).textContent ?? "";
  const profiles = await readProfiles(JSON.parse(data("description")), data("samples"));
  return new EventChooser(profiles, await readTimeline(data("timeline")), JSON.parse(data("diagnosis")));
}

byId("app").replaceChildren();
main().catch(error => {
  byId("app").replaceChildren(textElement("p", `This page is damaged, or needs a newer browser: ${error}`, "message"));
});
