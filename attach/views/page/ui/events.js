/* Shows one event of the recording at a time, each in a page made anew from the template. */
/* global StateOwner, Page, Controls, FindingsPanel, showAbout, byId, actionButton */
/* exported EventChooser */

class EventChooser {
  /**
   * @param {Profile[]} profiles
   * @param {JvmTimeline[]} timeline
   * @param {Diagnosis | null} diagnosis
   */
  constructor(profiles, timeline, diagnosis) {
    this.timeline = timeline;
    this.findings = diagnosis && new FindingsPanel(diagnosis, profiles);
    this.profiles = [...profiles].sort((a, b) => a.description.position - b.description.position);
    this.listeners = new AbortController();
    this.owner = new StateOwner(profiles, scene => {
      if (scene.profile === this.page.profile) this.page.show(scene);
      else this.page = this.open(scene);
    });
    this.page = this.open(this.owner.scene);
  }

  /** @param {Scene} scene */
  open(scene) {
    const { profiles, owner } = this, { profile } = scene, next = profiles[(profiles.indexOf(profile) + 1) % profiles.length];
    this.listeners.abort();
    this.listeners = new AbortController();
    byId("app").replaceChildren(/** @type {HTMLTemplateElement} */ (byId("template")).content.cloneNode(true));
    showAbout(profile.description);
    this.findings?.place();
    byId("events").hidden = byId("events-key").hidden = profiles.length === 1;
    byId("events").append(...profiles.map(other =>
      Object.assign(actionButton(other.event, () => owner.chooseEvent(other)), { ariaPressed: String(other === profile) })));
    const page = new Page(owner, this.timeline, this.findings);
    const controls = new Controls(page, () => owner.chooseEvent(next), this.listeners.signal);
    page.show(scene);
    controls.focusView();
    return page;
  }
}
