// Cuts names that are too long for their place, but never where they differ from each other.

/**
 * Returns the function that cuts one of these names until it `fits`.
 * @param {string[]} names
 * @returns {(name: string, fits: (text: string) => boolean) => string}
 */
export function abridger(names) {
  /** @type {Map<string, number[]> | undefined} */
  let forks;
  return (name, fits) => {
    if (fits(name)) return name;
    forks ??= forksOf(names);
    const places = forks.get(name) ?? [name.length - 1];
    let reach = 0;
    while (reach < name.length && fits(around(name, places, reach + 1))) reach++;
    return around(name, places, reach);
  };
}

/**
 * For each name, the places at which it parts from those that begin like it.
 * @param {string[]} names
 */
function forksOf(names) {
  /** @type {Map<string, number[]>} */
  const found = new Map();
  /** @type {(sorted: string[], places: number[]) => void} */
  const split = (sorted, places) => {
    const [first, last] = [sorted[0], sorted[sorted.length - 1]];
    if (first === last) {
      if (places.length) found.set(first, places);
      return;
    }
    let at = places.at(-1) ?? 0;
    while (first[at] === last[at]) at++;
    for (const alike of Map.groupBy(sorted, (name) => name[at]).values()) {
      split(alike, [...places, at]);
    }
  };
  split(names.toSorted(), []);
  return found;
}

/**
 * What lies within reach of the places, with an ellipsis for each gap.
 * @param {string} name
 * @param {number[]} places
 * @param {number} reach
 */
function around(name, places, reach) {
  const letters = Array.from(name.matchAll(/./gsu), ({ 0: letter, index }) =>
    places.some((place) => Math.abs(place - index) <= reach) ? letter : "…",
  );
  return letters.join("").replace(/…+/g, "…");
}
