/* The findings at the top of the page, each a link to the view that shows it. */
/* global Clock, addressOfFinding, whenOf, remarkOf, formatAmount, byId, textElement */
/* exported FindingsPanel */

/** It outlasts the page of one event, so that it stays folded or scrolled as the reader left it. */
class FindingsPanel {
  /**
   * @param {Diagnosis} diagnosis
   * @param {Profile[]} profiles
   */
  constructor(diagnosis, profiles) {
    const { findings } = diagnosis, clock = new Clock(profiles[0].description.sides[0]), remark = remarkOf(diagnosis);
    this.links = findings.map(finding => {
      const link = Object.assign(document.createElement("a"), { href: `#${addressOfFinding(finding, profiles)}` });
      link.append(textElement("span", [whenOf(finding, clock), finding.jvm].filter(Boolean).join(" · "), "when"), " ",
        textElement("span", finding.text, "what"), " ", textElement("span", finding.detail, "where"));
      return link;
    });
    this.list = document.createElement("ol");
    for (const link of this.links) this.list.appendChild(document.createElement("li")).append(link);
    this.scrolled = 0;
    this.list.addEventListener("scroll", () => { this.scrolled = this.list.scrollTop; });

    const panel = Object.assign(document.createElement("details"), { id: "finding-list", open: true });
    panel.append(textElement("summary", formatAmount(findings.length, "finding") + (findings.length > 1 ? ", worst first" : "")), this.list);
    // The remark takes one line, and opens to as many as it needs.
    const line = Object.assign(document.createElement("details"), { id: "remark" });
    line.append(textElement("summary", remark));
    this.parts = [...findings.length ? [panel] : [], ...remark ? [line] : []];
  }

  /** Puts it into the page that has just been made. */
  place() {
    byId("findings").hidden = false;
    byId("findings").append(...this.parts);
    this.list.scrollTop = this.scrolled;
  }

  /**
   * Marks the finding that the page shows.
   * @param {string} hash
   */
  markCurrent(hash) {
    for (const link of this.links) link.setAttribute("aria-current", String(link.hash === hash));
  }
}
