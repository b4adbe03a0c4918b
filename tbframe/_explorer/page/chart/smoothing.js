// Smooths a line in the page, so that the slider needs no kernel.

/** @type {WeakMap<SentLine, SentLine>} */
const cache = new WeakMap();

/**
 * The line's `y` and `raw` at this weight. One that cannot be smoothed here is left as it is.
 * @param {SentLine} line
 * @param {number} weight
 * @returns {SentLine}
 */
export function smoothed(line, weight) {
  if (weight === line.smoothing || line.runs || (line.is_thinned && !line.means)) return line;
  const cached = cache.get(line);
  if (cached?.smoothing === weight) return cached;
  const logged = (line.smoothing && line.raw) || line.y;
  const y = weight ? movingAverage(line.means ?? logged, line.counts, weight) : logged;
  const raw = weight ? (line.raw ?? logged) : null;
  /** @param {number} cross */
  const heightAt = (cross) =>
    Array.from(y).findLast((value, at) => line.x[at] < cross && Number.isFinite(value)) ?? NaN;
  const crosses = line.crosses && [line.crosses[0], Array.from(line.crosses[0], heightAt)];
  const result = { ...line, y, raw, crosses, sample: null, smoothing: weight };
  cache.set(line, result);
  return result;
}

/**
 * TensorBoard's moving average, as in _analysis/smoothing.py. In a thinned line each value is the
 * mean of `counts` points, and the result is an estimate.
 * @param {Numbers} values
 * @param {Numbers | undefined} counts
 * @param {number} weight
 */
function movingAverage(values, counts, weight) {
  let [average, total] = [0, 0];
  return Float64Array.from(values, (value, at) => {
    if (!Number.isFinite(value)) return value;
    const kept = counts ? weight ** counts[at] : weight;
    total = kept * total + (1 - kept);
    average += ((1 - kept) / total) * (value - average);
    return average;
  });
}
