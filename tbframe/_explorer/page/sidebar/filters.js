// Narrows a list of names by what was typed. filters.py does the same for the kernel, and
// tests/notebook/filter_cases.py holds the two to the same answers.

/** @type {Record<string, (a: number | string, b: number | string) => boolean>} */
const COMPARE = {
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "!=": (a, b) => a !== b,
  "==": (a, b) => a === b,
  "=": (a, b) => a === b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
};
const CONDITION = new RegExp(`^(.+?)(${Object.keys(COMPARE).join("|")})(.+)$`);
/** A comma separates conditions only if another follows: values hold commas too. */
const SEPARATOR = /,(?=[^,]*[=<>]|\s*$)/;

class BadCondition extends Error {}

/**
 * The names that contain the text, or match it as a glob or a regex, in any case.
 * @param {string[]} names
 * @param {string} search
 */
export function searched(names, search) {
  const text = search.trim();
  if (!text) return names;
  const glob = text
    .replace(/[^*?\w]/g, "\\$&")
    .replaceAll("?", ".")
    .replace(/\*+/g, ".*");
  const patterns = [new RegExp(`^${glob}$`, "is")];
  try {
    patterns.push(new RegExp(text, "i"));
  } catch {
    // It is a glob, or a regex that is half typed.
  }
  const lower = text.toLowerCase();
  return names.filter(
    (name) => name.toLowerCase().includes(lower) || patterns.some((p) => p.test(name)),
  );
}

/**
 * The runs that pass both boxes. A search that finds no name may be a condition.
 * @param {Catalog} catalog
 * @param {Settings} settings
 */
export function filterRuns(catalog, { run_search: search, where }) {
  let [matches, conditions] = [searched(catalog.runs, search), where];
  if (!matches.length && /[=<>]/.test(search)) {
    [matches, conditions] = [catalog.runs, `${search},${where}`];
  }
  try {
    const tests = conditions
      .split(SEPARATOR)
      .filter((text) => text.trim())
      .map((text) => testOf(catalog, text.trim()));
    const met = new Set(catalog.runs.filter((_, place) => tests.every((test) => test(place))));
    return { matches: matches.filter((run) => met.has(run)), problem: "" };
  } catch (error) {
    if (!(error instanceof BadCondition)) throw error;
    return { matches: searched(catalog.runs, search), problem: error.message };
  }
}

/**
 * The `label` of a run's hyperparameter, null if it has none, and its `number` if it is one.
 * @param {Hparam} hparam
 * @param {number} place
 */
export function hparamOf(hparam, place) {
  return hparam.values[hparam.codes?.[place] ?? 0];
}

/**
 * From a condition such as "lr<0.01" or "optimizer=adam|sgd", a test of a run's place.
 * @param {Catalog} catalog
 * @param {string} condition
 * @returns {(place: number) => boolean}
 */
function testOf(catalog, condition) {
  const [, name, sign, wanted] = CONDITION.exec(condition)?.map((part) => part.trim()) ?? [];
  if (!sign) throw new BadCondition(`'${condition}' is not a condition. Write one like lr<0.01.`);
  const hparam = catalog.hparams.find((each) => each.name === name);
  if (!hparam) {
    const known = catalog.hparams
      .filter((each) => each.codes)
      .slice(0, 5)
      .map((each) => `'${each.name}'`);
    const hint = known.length ? `Try ${known.join(", ")}.` : "";
    throw new BadCondition(`There is no hyperparameter '${name}'. ${hint}`);
  }
  const choices = wanted.split("|").map((choice) => choice.trim().replace(/^['"]+|['"]+$/g, ""));
  if (/[<>]/.test(sign)) {
    const word = choices.find((choice) => Number.isNaN(numberIn(choice)));
    if (word !== undefined)
      throw new BadCondition(`${sign} needs a number, and '${word}' is not one.`);
  }
  const combine = sign === "!=" ? "every" : "some";
  return (place) => choices[combine]((choice) => holds(hparamOf(hparam, place), sign, choice));
}

/**
 * @param {HparamValue} value
 * @param {string} sign
 * @param {string} text
 */
function holds({ label, number }, sign, text) {
  if (number !== null && !Number.isNaN(numberIn(text)))
    return COMPARE[sign](number, numberIn(text));
  return !/[<>]/.test(sign) && COMPARE[sign]((label ?? "none").toLowerCase(), text.toLowerCase());
}

/** @param {string} text */
function numberIn(text) {
  return text ? Number(text) : NaN;
}
