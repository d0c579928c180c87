/* Shows one event of the recording at a time, each in a page made anew from the template. */
/* global Address, Clock, Page, Controls, FindingsPanel, showAbout, byId, actionButton, setAddress */
/* exported EventChooser */

class EventChooser {
  /**
   * @param {Profile[]} profiles the first is for an address that names none
   * @param {JvmTimeline[]} timeline
   * @param {Diagnosis | null} diagnosis
   */
  constructor(profiles, timeline, diagnosis) {
    this.timeline = timeline;
    this.findings = diagnosis && new FindingsPanel(diagnosis, profiles);
    this.first = profiles[0];
    this.profiles = [...profiles].sort((a, b) => a.description.position - b.description.position);
    this.listeners = new AbortController();
    this.page = this.open(location.hash);
    addEventListener("popstate", () => {
      if (this.profileAt(location.hash) === this.page.profile) this.page.goTo(location.hash);
      else this.page = this.open(location.hash);
    });
  }

  /** @param {string} hash */
  profileAt(hash) {
    const event = new URLSearchParams(hash.slice(1)).get("event");
    return this.profiles.find(profile => profile.event === event) ?? this.first;
  }

  /**
   * All that the reader has chosen goes along in the address.
   * @param {Profile} profile
   */
  choose(profile) {
    if (profile === this.page.profile) return;
    const address = this.page.address.write(this.page.state, profile.event);
    setAddress(address, false);
    this.page = this.open(`#${address}`);
  }

  /** @param {string} hash */
  open(hash) {
    const { profiles } = this, profile = this.profileAt(hash), next = profiles[(profiles.indexOf(profile) + 1) % profiles.length];
    this.listeners.abort();
    this.listeners = new AbortController();
    byId("app").replaceChildren(/** @type {HTMLTemplateElement} */ (byId("template")).content.cloneNode(true));
    showAbout(profile.description);
    this.findings?.place();
    byId("events").hidden = byId("events-key").hidden = profiles.length === 1;
    byId("events").append(...profiles.map(other =>
      Object.assign(actionButton(other.event, () => this.choose(other)), { ariaPressed: String(other === profile) })));
    const address = new Address(profile, profiles.length > 1);
    const page = new Page(profile, new Clock(profile.description.sides[0]), address, hash, this.timeline, this.findings);
    const controls = new Controls(page, () => this.choose(next), this.listeners.signal);
    page.show();
    controls.focusView();
    return page;
  }
}
