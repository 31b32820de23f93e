// Says why a search found no variant, or not all of them.
import { excluded, genes, holdsWhole, study, variants } from "data";
import { counted, listed, sentences } from "elements";
import { genesAt, genesNamed, idTest, wordsOf } from "search";
import { readChange, readPlace } from "spellings";

const MOST_NAMED = 5;
const MOST_CHECKED = 50;

const names = (rows) => rows.map((row) => genes.text("gene", row));

// Returns a sentence for each of the first genes and variants of this name or place that the analysis left out.
export function exclusions(query) {
  const rows = excluded.rows.filter(excluded.matcher("id", idTest(query)));
  const said = rows.slice(0, MOST_NAMED).map((row) => `${excluded.text("id", row)} was left out: ${excluded.text("reason", row)}.`);
  return sentences(said, rows.length > MOST_NAMED && `excluded.tsv has ${counted(rows.length - MOST_NAMED, "other")} here.`);
}

// Returns a sentence if the page may lack some variants of these genes.
export function omissions(rows) {
  if (!study.extent) return "";
  if (rows.length > MOST_CHECKED) return study.extent;
  const cut = rows.filter((row) => !holdsWhole(row));
  const which = cut.length > MOST_NAMED ? counted(cut.length, "gene") : listed(names(cut));
  return cut.length ? `To keep this page small, it leaves out variants of ${which}. Look in variants.tsv, which has them all.` : "";
}

function notInStudy(what) {
  return study.hasAllExclusions ? `${what} is not in the study.` : `${what} was not analysed. If the input had it, excluded.tsv says why.`;
}

function similarGenes(word) {
  const rows = genes.rows.filter(genes.matcher("gene", (name) => name.toUpperCase().startsWith(word.toUpperCase())));
  return rows.length ? `Genes that start so: ${names(rows.slice(0, MOST_NAMED)).join(", ")}${rows.length > MOST_NAMED ? ", …" : "."}` : "";
}

export function whyNothing(query) {
  const words = wordsOf(query);
  const left = exclusions(query) || (words.length > 1 && !readPlace(query) && exclusions(words[0]));
  const place = readPlace(query);
  const named = place ? genesAt(place) : [...new Set([query, ...words].flatMap(genesNamed))];
  if (left) return sentences(left, omissions(named));
  const asked = place ? [] : words.filter((word) => !genesNamed(word).length);
  const similar = named.length ? "" : similarGenes(query);
  if (asked.some((word) => /^rs\d+$/i.test(word)) && !variants.has("id")) return "These results have no rsIDs. Search by position.";
  if (named.length && asked.some(readChange) && !variants.has("protein_change")) return "These results have no protein changes. Search by position.";
  if (named.length || (place && study.hasAllGenes)) return omissions(named) || notInStudy(place ? `A variant at ${query}` : `“${query}”`);
  if (!study.extent) return sentences(notInStudy(`“${query}”`), similar);
  const noGene = study.hasAllGenes ? "No gene of the study" : "No gene in this page";
  return sentences(`${noGene} is called “${query}”, and no variant in this page is.`, similar, study.extent, "Look for others there.");
}
