// Finds the genes and variants that a query names.
import { genes, variants } from "data";
import { isChange, overlaps, readChange, readNumbers, readPlace } from "spellings";

// Other words for a whole class. A narrower one, such as "nonsense", would find too much.
const CLASS_WORDS = { PTV: "truncating", PTVS: "truncating", LOF: "truncating", PLOF: "truncating", SILENT: "synonymous" };

const same = (word) => (text) => text.toUpperCase() === word.toUpperCase();
const anyOf = (tests) => (row) => tests.some((test) => test(row));

// Splits "SOD1:p.Ala5Val" and "SOD1, A5V" as it does "SOD1 A5V", and drops a protein's accession.
export function wordsOf(query) {
  const words = query.replace(/:(?=p\.|[a-z]{1,3}\d)/gi, " ").split(/[\s;]|,(?!\d{3})/);
  return words.filter((word) => word && !/^(NP_|ENSP)\d/i.test(word));
}

export const genesNamed = (word) => genes.rows.filter(genes.matcher("gene", same(word)));
const genesAt = (place) => genes.rows.filter(genes.matcher("location", (text) => overlaps(place, readPlace(text))));

// Returns the genes at a query's place, or else those that it names.
export function genesAskedFor(query) {
  const place = readPlace(query);
  const named = [...new Set([query, ...wordsOf(query)].flatMap(genesNamed))];
  return place && !named.length ? genesAt(place) : named;
}

// Returns a test of whether a variant's id is this word, or its position is.
export function idTest(word) {
  const [place, holds] = [readPlace(word), readNumbers(word)];
  return (id) => same(word)(id) || (place !== undefined && overlaps(place, readPlace(id))) || Boolean(holds?.(readPlace(id)?.start));
}

// Returns a test of whether a text has this word or phrase, but not as part of a longer word or number.
function phraseTest(phrase) {
  const literal = phrase.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&");
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}]|\\d\\.)${literal}(?![\\p{L}\\p{N}]|\\.\\d)`, "iu");
  return (text) => pattern.test(text);
}

// A word must be the whole of a name, or whole words of a label, so that BRCA1 does not find BRCA10.
export function wordTest(word) {
  const [change, holds] = [readChange(word), readNumbers(word)];
  const labels = ["id", "consequence", "mark", "domain", ...variants.named("carried:")];
  return anyOf([
    variants.matcher("gene", same(word)),
    variants.matcher("variant_id", idTest(word)),
    variants.matcher("protein_change", (text) => same(word)(text) || (change && isChange(change, readChange(text)))),
    (row) => holds?.(variants.value("protein_position", row)),
    variants.matcher("consequence", (text) => text === CLASS_WORDS[word.toUpperCase()]),
    variants.matcher("credible_set", same(word)),
    ...labels.map((name) => variants.matcher(name, phraseTest(word))),
  ]);
}

export function variantsFound(query) {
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

// Returns the genes if the query is a gene's name or a list of names, and otherwise none.
function genesListed(query) {
  if (genesNamed(query).length) return genesNamed(query);
  const words = query.split(/[\s,;]+/).filter(Boolean);
  // Some names also read as protein changes, so "SOD1 A2M" may be one variant.
  if (words.length === 2 && readChange(words[1]) && variantsFound(query).length) return [];
  const lists = words.map(genesNamed);
  return lists.every((rows) => rows.length) ? [...new Set(lists.flat())].sort((a, b) => a - b) : [];
}

// Returns the rows of each table, strongest first.
export function search(query) {
  if (!query) return { genes: genes.rows, variants: variants.rows };
  const listed = genesListed(query);
  if (listed.length) {
    const names = new Set(listed.map((row) => genes.text("gene", row)));
    return { genes: listed, variants: variants.rows.filter(variants.matcher("gene", (name) => names.has(name))) };
  }
  const found = variantsFound(query);
  const place = readPlace(query);
  // A range asks for its genes too, and so does any query whose variants are not there.
  const asked = new Set(!found.length || place?.end > place?.start ? genesAskedFor(query) : []);
  return { genes: genes.rows.filter(anyOf([holding(found), (row) => asked.has(row)])), variants: found };
}
