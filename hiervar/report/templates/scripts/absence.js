// Says why a search found no variant, or not all of them.
import { excluded, genes, holdsWhole, study, variants } from "data";
import { counted, listed, sentences } from "elements";
import { genesAskedFor, genesNamed, idTest, wordsOf } from "search";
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

// Returns a sentence if the query asks for a kind of name that no variant has.
function missingNames(words) {
  const others = words.filter((word) => !genesNamed(word).length);
  if (others.some((word) => /^rs\d+$/i.test(word)) && !variants.has("id")) return "These results have no rsIDs. Search by position.";
  // Alone, a word such as B2M is as likely a gene.
  const isChange = (word) => readChange(word) && (words.length > 1 || /^p\./i.test(word));
  if (others.some(isChange) && !variants.has("protein_change")) return "These results have no protein changes. Search by position.";
}

export function whyNothing(query) {
  const [words, place, asked] = [wordsOf(query), readPlace(query), genesAskedFor(query)];
  // In "TTN A5V", it may be the gene that was left out.
  const leftOut = exclusions(query) || (!place && !asked.length && words.length > 1 && exclusions(words[0]));
  if (leftOut) return sentences(leftOut, omissions(asked));
  const missing = !place && missingNames(words);
  if (missing) return missing;
  if (asked.length || (place && study.hasAllGenes)) return omissions(asked) || notInStudy(place ? `A variant at ${query}` : `“${query}”`);
  if (!study.extent) return sentences(notInStudy(`“${query}”`), similarGenes(query));
  const noGene = study.hasAllGenes ? "No gene of the study" : "No gene in this page";
  return sentences(`${noGene} is called “${query}”, and no variant in this page is.`, similarGenes(query), study.extent);
}
