// Numbers and counts as text.

/**
 * Five significant digits, but every digit of a whole number.
 * @param {number} value
 */
export function formatValue(value) {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  if (Number.isInteger(value) && Math.abs(value) < 1e12) return formatCount(value);
  const rounded = Number(value.toPrecision(5));
  const isPlain = Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e9;
  return isPlain ? String(rounded) : rounded.toExponential();
}

/** @param {number} count */
export function formatCount(count) {
  return String(count).replace(/(?<!\..*)\B(?=(\d{3})+(\.|$))/g, ",");
}

/**
 * Seconds since 1970, as "2026-01-31 23:59:59" in UTC.
 * @param {number} seconds
 */
export function formatTime(seconds) {
  return new Date(1000 * seconds).toJSON()?.slice(0, 19).replace("T", " ") ?? String(seconds);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}
