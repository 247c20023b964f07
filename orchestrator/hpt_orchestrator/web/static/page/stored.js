/** A value in this origin's storage, or only in memory where the browser forbids that. */
export function stored(key) {
  let held = null;
  return {
    get() {
      try {
        return localStorage.getItem(key);
      } catch {
        return held;
      }
    },
    set(value) {
      try {
        if (value === null) localStorage.removeItem(key);
        else localStorage.setItem(key, value);
      } catch {
        held = value;
      }
    },
  };
}
