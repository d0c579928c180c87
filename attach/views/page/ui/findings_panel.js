/* The findings at the top of the page, each a link to the view that shows it. */
/* global addressOfFinding, formatAmount, byId, textElement */
/* exported FindingsPanel */

/** It outlasts the page of one event, so that it stays folded or scrolled as the reader left it. */
class FindingsPanel {
  /**
   * @param {Diagnosis} diagnosis
   * @param {Profile[]} profiles
   */
  constructor({ findings, remark }, profiles) {
    this.links = findings.map(finding => {
      const link = Object.assign(document.createElement("a"), { href: `#${addressOfFinding(finding, profiles)}` });
      link.append(textElement("span", finding.when, "when"), " ", textElement("span", finding.text, "what"), " ", textElement("span", finding.detail, "where"));
      return link;
    });
    this.list = document.createElement("ol");
    for (const link of this.links) this.list.appendChild(document.createElement("li")).append(link);
    this.scrolled = 0;
    this.list.addEventListener("scroll", () => { this.scrolled = this.list.scrollTop; });

    this.details = Object.assign(document.createElement("details"), { open: true });
    const summary = textElement("summary", formatAmount(findings.length, "finding") + (findings.length > 1 ? ", worst first" : ""));
    this.details.append(summary, this.list);
    this.remark = Object.assign(textElement("p", remark), { title: remark });
    summary.append(" ", Object.assign(textElement("span", remark, "remark"), { title: remark }));
  }

  /** Puts it into the page that has just been made. */
  place() {
    byId("findings").hidden = false;
    byId("findings").append(this.links.length ? this.details : this.remark);
    this.list.scrollTop = this.scrolled;
  }

  /** Marks the finding that the page shows. */
  markCurrent() {
    for (const link of this.links) link.setAttribute("aria-current", String(link.hash === location.hash));
  }
}
