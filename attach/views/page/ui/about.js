/* The page's head: what was recorded, where and when, and what to beware of. */
/* global formatAmount, shortName, byId, textElement */
/* exported showAbout */

/** The list of threads has them all. */
const MOST_JVMS = 4;

/** @param {Side} side */
function factsOf({ jvms, host, event, unit, rate, began, length, selected }) {
  const processes = jvms.slice(0, MOST_JVMS).map(({ pid, main, jdk, container }) =>
    `${main || "JVM"} (pid ${pid}${jdk && `, JDK ${jdk}`}${container && `, in ${container}`})`);
  if (jvms.length > MOST_JVMS) processes.push(formatAmount(jvms.length - MOST_JVMS, "more JVM"));
  const [part, whole] = [Math.min(Math.ceil(selected), length), length].map(time => formatAmount(time, "millisecond"));
  return [
    processes.join(", "), host && `on ${host}`, event && `${event}, in ${unit}s`, rate, began,
    length ? `for ${part === whole ? "" : `${part} of `}${whole}` : "",
  ].filter(Boolean);
}

/**
 * What ran, or else the file's name.
 * @param {Side} side
 */
function programOf({ jvms, file }) {
  const mains = [...new Set(jvms.map(({ main }) => shortName(main)).filter(Boolean))];
  return mains.length > 2 ? `${mains[0]} and ${formatAmount(mains.length - 1, "other program")}` : mains.join(" and ") || file;
}

/** @param {Description} description */
function showAbout({ sides, selection }) {
  const labelled = sides.length > 1 ? [{ label: "Before: ", side: sides[1] }, { label: "After: ", side: sides[0] }] : [{ label: "", side: sides[0] }];
  const both = (/** @type {(side: Side) => string} */ textOf) => [...new Set(labelled.map(({ side }) => textOf(side)))].filter(Boolean).join(" → ");
  byId("title").textContent = both(programOf);
  // The time tells the tabs of one program apart.
  document.title = [both(programOf), sides[0].event, both(side => side.began.slice(11, 19))].filter(Boolean).join(" · ");
  const lines = labelled.map(({ label, side }) => label + [...label || programOf(side) !== side.file ? [side.file] : [], ...factsOf(side)].join(" · "));
  if (selection) lines.push(`Only these samples: ${selection}`);
  byId("about").replaceChildren(...lines.filter(Boolean).map(line => textElement("li", line)));
  byId("caveats").replaceChildren(...labelled.flatMap(({ label, side }) => side.caveats.map(caveat => textElement("li", label + caveat))));
}
