/*
 * The one owner of the state. The state is only ever read from an address: a change is written as one, and read back. So the page
 * cannot show anything that a reload or a link would not.
 */
/* global Address, Scene */
/* exported StateOwner */

/** Browsers limit how often the address may change within ten seconds. */
const RETRY_MS = 1000, MOST_RETRIES = 12;

class StateOwner {
  /**
   * @param {Profile[]} profiles the first is for an address that names none
   * @param {(scene: Scene) => void} onScene
   */
  constructor(profiles, onScene) {
    this.profiles = profiles;
    this.addresses = profiles.map(profile => new Address(profile, profiles.length > 1));
    this.onScene = onScene;
    this.retry = 0;
    this.scene = this.sceneAt(location.hash, null);
    addEventListener("popstate", () => {
      clearTimeout(this.retry);
      this.load(location.hash);
    });
  }

  /** @type {(hash: string, before: Scene | null) => Scene} */
  sceneAt(hash, before) {
    const event = new URLSearchParams(hash.slice(1)).get("event");
    const address = this.addresses.find(({ profile }) => profile.event === event) ?? this.addresses[0];
    return new Scene(address.profile, address.read(hash), before?.profile === address.profile ? before : null);
  }

  /** @param {string} hash */
  load(hash) {
    this.onScene(this.scene = this.sceneAt(hash, this.scene));
  }

  /** The address of a scene, with nothing in it that has no effect. */
  hashOf({ profile, state } = this.scene, event = profile.event) {
    return `#${this.addresses[this.profiles.indexOf(profile)].write(state, event)}`;
  }

  /**
   * Any change but a step to a match leaves the match.
   * @param {Partial<State>} change
   * @param {boolean} amends whether this continues the last change, so that Back undoes both
   */
  change(change, amends = false) {
    const { profile, state } = this.scene;
    const wanted = this.hashOf(new Scene(profile, { ...state, match: 0, ...change }, null));
    this.go(this.hashOf(this.sceneAt(wanted, null)), amends);
  }

  /**
   * All that the reader has chosen goes along.
   * @param {Profile} profile
   */
  chooseEvent({ event }) {
    this.go(this.hashOf(this.scene, event), false);
  }

  /** @type {(hash: string, amends: boolean) => void} */
  go(hash, amends) {
    if (hash !== this.hashOf()) this.publish(hash, amends, MOST_RETRIES);
    this.load(hash);
  }

  /** @type {(hash: string, replaces: boolean, retries: number) => void} */
  publish(hash, replaces, retries) {
    clearTimeout(this.retry);
    try {
      history[replaces ? "replaceState" : "pushState"](null, "", hash);
    } catch {
      // The limit is reached, or a sandboxed frame has no address to change. The page works without.
    }
    if (location.hash.slice(1) !== hash.slice(1) && retries) this.retry = setTimeout(() => this.publish(hash, replaces, retries - 1), RETRY_MS);
  }
}
