// Narrows a list of names by what was typed. filters.py explains the rules, sends the grammar, and
// does the same for the kernel. tests/notebook/filter_cases.py holds the two to the same answers.

/** @import { Store } from "../store.js" */

/** @type {Record<string, (a: number, b: number) => boolean>} */
const ORDER = {
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
};

class BadCondition extends Error {}

/**
 * The names that contain the text, or match it as a glob or a regex, in any case.
 * @param {Grammar} grammar
 * @param {string[]} names
 * @param {string} search
 */
export function searched(grammar, names, search) {
  return search.trim() ? names.filter(searchTest(grammar, search.trim())) : names;
}

/**
 * The runs that pass both boxes, and what is wrong with either.
 * @param {Store} store
 */
export function filterRuns(store) {
  const { run_search: search, where } = store.settings;
  const [found, searchProblem] = searchRuns(store, search.trim());
  const [met, problem] = meeting(store, where);
  const passing = new Set(met);
  return { matches: found.filter((run) => passing.has(run)), problem: problem || searchProblem };
}

/**
 * @param {Hparam} hparam
 * @param {number} place
 */
export function hparamOf(hparam, place) {
  return hparam.values[hparam.codes?.[place] ?? 0];
}

/**
 * @param {Grammar} grammar
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function searchTest(grammar, text) {
  const glob = text
    .replace(/[^*?\w]/g, "\\$&")
    .replaceAll("?", ".")
    .replace(/\*+/g, ".*");
  const patterns = [new RegExp(`^${glob}$`, "is")];
  const regex = text.replace(/^\(\?i\)/, "");
  try {
    if (!new RegExp(grammar.dialect).test(regex)) patterns.push(new RegExp(regex, "i"));
  } catch {
    // It is a glob, or a regex that is half typed.
  }
  return (name) => contains(name, text) || patterns.some((pattern) => pattern.test(name));
}

/**
 * @param {Store} store
 * @param {string} text
 * @returns {[runs: string[], problem: string]}
 */
function searchRuns(store, text) {
  const { runs, labels, grammar } = store.catalog;
  if (!text) return [runs, ""];
  const test = searchTest(grammar, text);
  const found = runs.filter((run, at) => test(run) || test(labels[at]));
  const isSpelled = runs.some((run, at) => contains(run, text) || contains(labels[at], text));
  if (isSpelled || !/[=<>]/.test(text)) return [found, ""];
  const [met, problem] = meeting(store, text);
  if (problem) return [found, found.length ? "" : problem];
  return [met.length ? met : found, ""];
}

/**
 * @param {Store} store
 * @param {string} conditions
 * @returns {[runs: string[], problem: string]} All runs, if there is a problem.
 */
function meeting(store, conditions) {
  const { runs, grammar } = store.catalog;
  /** @type {((place: number) => boolean)[][]} */
  const alternatives = [[]];
  try {
    for (let rest = conditions.trim(); rest; ) {
      const [whole, name, sign, wanted, joint] =
        new RegExp(grammar.condition, "i").exec(rest) ?? [];
      if (!whole) throw new BadCondition(`'${rest}' is not a condition. Write one like lr<0.01.`);
      alternatives[0].push(testOf(store, name, sign, wanted));
      if (contains(joint, "or")) alternatives.unshift([]);
      rest = rest.slice(whole.length);
    }
  } catch (error) {
    if (error instanceof BadCondition) return [runs, error.message];
    throw error;
  }
  return [runs.filter((_, at) => alternatives.some((all) => all.every((test) => test(at)))), ""];
}

/**
 * @param {Store} store
 * @param {string} name
 * @param {string} sign
 * @param {string} wanted
 * @returns {(place: number) => boolean}
 */
function testOf({ catalog, progress, kernel }, name, sign, wanted) {
  const { grammar, hparams } = catalog;
  const hparam = [...hparams, progress.status].find((each) => each.name === name);
  if (!hparam) {
    const known = hparams.filter(({ codes }) => codes).map((each) => `'${each.name}'`);
    const hint = known.length ? `Try ${known.slice(0, 5).join(", ")}.` : "These runs have none.";
    const scope = kernel ? "" : " A report has only those that differ.";
    throw new BadCondition(`There is no hyperparameter '${name}'. ${hint}${scope}`);
  }
  const choices = Array.from(wanted.matchAll(new RegExp(grammar.choice, "g")), ([each]) =>
    bare(each),
  );
  const isNumber = new RegExp(grammar.number);
  /** @param {string} text */
  const numberIn = (text) =>
    isNumber.test(text) ? Number(text.replaceAll("_", "").replace(/inf.*/, "Infinity")) : NaN;
  const word = choices.find((choice) => Number.isNaN(numberIn(choice)));
  if (sign in ORDER && word !== undefined) {
    throw new BadCondition(`${sign} needs a number, and '${word}' is not one.`);
  }
  const isId = new RegExp(grammar.id);
  /** @type {(value: string, choice: string) => boolean} */
  const holds = (value, choice) => {
    if (sign in ORDER) return ORDER[sign](numberIn(value), numberIn(choice));
    return value === choice || (!isId.test(choice) && numberIn(value) === numberIn(choice));
  };
  const passes = hparam.values.map(
    ({ label }) =>
      choices.some((choice) => holds(bare(label ?? "none"), choice)) !== (sign === "!="),
  );
  return (place) => passes[hparam.codes?.[place] ?? 0];
}

/** @param {string} text */
function bare(text) {
  return text
    .trim()
    .replace(/^['"]+|['"]+$/g, "")
    .toLowerCase();
}

/**
 * @param {string} name
 * @param {string} text
 */
function contains(name, text) {
  return name.toLowerCase().includes(text.toLowerCase());
}
