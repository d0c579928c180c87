/* The page's head: what was recorded, where and when, and what to beware of. */
/* global formatAmount, byId, textElement */
/* exported showAbout */

/** The list of threads has them all. */
const MOST_JVMS = 4;

/** @param {Side} side */
function factsOf({ jvms, host, event, unit, rate, began, length }) {
  const processes = jvms.slice(0, MOST_JVMS).map(({ pid, main, jdk, container }) =>
    `${main || "JVM"} (pid ${pid}${jdk && `, JDK ${jdk}`}${container && `, in ${container}`})`);
  if (jvms.length > MOST_JVMS) processes.push(formatAmount(jvms.length - MOST_JVMS, "more JVM"));
  return [
    processes.join(", "), host && `on ${host}`, event && `${event}, in ${unit}s`, rate, began,
    length ? `for ${formatAmount(length, "millisecond")}` : "",
  ].filter(Boolean);
}

/** @param {Description} description */
function showAbout({ sides, selection }) {
  const labelled = sides.length > 1 ? [{ label: "Before: ", side: sides[1] }, { label: "After: ", side: sides[0] }] : [{ label: "", side: sides[0] }];
  document.title = byId("title").textContent = [...new Set(labelled.map(({ side }) => side.file))].join(" → ");
  const lines = labelled.map(({ label, side }) => label + [...label ? [side.file] : [], ...factsOf(side)].join(" · "));
  lines.push(...labelled.map(({ label, side }) => side.doubt && label + side.doubt));
  if (selection) lines.push(`Only these samples: ${selection}`);
  byId("about").replaceChildren(...lines.filter(Boolean).map(line => textElement("li", line)));
  byId("caveats").replaceChildren(...labelled.flatMap(({ label, side }) => side.caveats.map(caveat => textElement("li", label + caveat))));
}
