// The tag list, in which a row for each prefix ticks all of its tags.

import { searchBox, setting } from "../controls.js";
import { element, keepingEnd } from "../dom.js";
import { formatCount } from "../format.js";
import { searched } from "./filters.js";
import { CheckList, selectionButtons } from "./list.js";

const ROW_HEIGHT = 21;

/**
 * "train" for "train/loss", and "" for "loss".
 * @param {string} tag
 */
export function prefixOf(tag) {
  return tag.slice(0, Math.max(tag.indexOf("/"), 0));
}

/**
 * @param {Page} page
 * @returns {Component}
 */
export function tagList({ store }) {
  const matches = () =>
    searched(store.catalog.grammar, store.catalog.tags, store.settings.tag_search);
  let rows = rowsOf([]);
  let selected = new Set();
  const list = new CheckList((key) => {
    const { text = "", tags = [], role } = rows.get(key) ?? {};
    const ticks = tags.filter((tag) => selected.has(tag)).length;
    return {
      ticked: ticks === tags.length,
      partly: ticks > 0 && ticks < tags.length,
      title: tags.length === 1 ? tags[0] : `All of ${text}`,
      content: [element(`span.${role}`, {}, keepingEnd(text))],
      ontick: (isTicked) => store.tick("tags", tags, isTicked),
    };
  });
  const count = element("span.note");
  const search = searchBox("Search tags: text, glob or regex", setting(store, "tag_search"));
  return {
    node: element(
      "section.tags",
      {},
      element("div.heading", {}, element("b", {}, "Tags"), count),
      search.node,
      list.node,
      selectionButtons(store, "tags", matches),
    ),
    update() {
      selected = new Set(store.settings.tags);
      rows = rowsOf(matches());
      count.textContent = `${formatCount(selected.size)} of ${formatCount(store.catalog.tags.length)} selected`;
      search.update();
      list.show([...rows.keys()], ROW_HEIGHT);
    },
  };
}

/** @param {string[]} tags */
function rowsOf(tags) {
  /** @type {Map<string, { text: string, tags: string[], role: string }>} */
  const rows = new Map();
  for (const [prefix, members] of Map.groupBy(tags, prefixOf)) {
    const isGroup = prefix !== "" && members.length > 1;
    if (isGroup)
      rows.set(`prefix ${prefix}`, { text: `${prefix}/`, tags: members, role: "prefix" });
    for (const tag of members) {
      const text = isGroup ? tag.slice(prefix.length + 1) : tag;
      rows.set(`tag ${tag}`, { text, tags: [tag], role: isGroup ? "member" : "single" });
    }
  }
  return rows;
}
