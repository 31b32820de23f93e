// Finds the genes and variants that a query names.
import { genes, variants } from "data";
import { isChange, overlaps, readChange, readPlace } from "spellings";

const same = (word) => (text) => text.toUpperCase() === word.toUpperCase();
const parts = (text) => text.split(/[\s,;|/]+/);
const anyOf = (tests) => (row) => tests.some((test) => test(row));

export const wordsOf = (query) => query.replace(/:(?=p\.|[a-z]{1,3}\d)/gi, " ").split(/\s+/).filter((word) => !/^(NP_|ENSP)\d/i.test(word));
export const genesNamed = (word) => genes.rows.filter(genes.matcher("gene", same(word)));
export const genesAt = (place) => genes.rows.filter(genes.matcher("location", (text) => overlaps(place, readPlace(text))));

// Returns a test of whether a variant's id is this word, or its position is.
export function idTest(word) {
  const place = readPlace(word);
  return (id) => same(word)(id) || (place !== undefined && overlaps(place, readPlace(id)));
}

// A word must be the whole of a name, or a whole word of a label, so that BRCA1 does not find BRCA10.
function wordTest(word) {
  const change = readChange(word);
  const labels = ["id", "consequence", "mark", "domain", "credible_set", ...variants.named("carried:")];
  return anyOf([
    variants.matcher("gene", same(word)),
    variants.matcher("variant_id", idTest(word)),
    variants.matcher("protein_change", (text) => same(word)(text) || (change && isChange(change, readChange(text)))),
    ...labels.map((name) => variants.matcher(name, (text) => [text, ...parts(text)].some(same(word)))),
  ]);
}

function variantsFound(query) {
  // Names and positions may hold spaces, so the query is first tried whole.
  const whole = variants.rows.filter(wordTest(query));
  const words = wordsOf(query);
  if (whole.length || words[0] === query || !words.length) return whole;
  const tests = words.map(wordTest);
  return variants.rows.filter((row) => tests.every((test) => test(row)));
}

function holding(rows) {
  const names = new Set(rows.map((row) => variants.text("gene", row)));
  return genes.matcher("gene", (name) => names.has(name));
}

// Returns the rows of each table, strongest first.
export function search(query) {
  if (!query) return { genes: genes.rows, variants: variants.rows };
  // Genes come first, because a name such as A2M also reads as a protein change.
  const named = [query].concat(query.split(/[\s,;]+/)).map(genesNamed);
  const lists = named[0].length ? named.slice(0, 1) : named.slice(1);
  if (lists.every((rows) => rows.length)) {
    const rows = [...new Set(lists.flat())].sort((a, b) => a - b);
    const names = new Set(rows.map((row) => genes.text("gene", row)));
    return { genes: rows, variants: variants.rows.filter(variants.matcher("gene", (name) => names.has(name))) };
  }
  const found = variantsFound(query);
  const place = readPlace(query);
  const around = new Set(place && (place.end > place.start || !found.length) ? genesAt(place) : []);
  const asked = new Set(found.length ? [] : lists.flat().concat(wordsOf(query).flatMap(genesNamed)));
  return { genes: genes.rows.filter(anyOf([holding(found), (row) => around.has(row) || asked.has(row)])), variants: found };
}
