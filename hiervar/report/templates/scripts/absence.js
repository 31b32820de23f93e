// Says why a search found no variant, or not all of them.
import { excluded, genes, holdsWhole, study, variants, variantsOf } from "data";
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

// A variant may be in the study without the rsID or the protein change that was asked for. Returns a sentence if so.
function missingNames(words, asked) {
  const others = words.filter((word) => !genesNamed(word).length);
  const isRsid = others.some((word) => /^rs\d+$/i.test(word));
  if (!isRsid && !others.some(readChange)) return "";
  const [column, noun] = isRsid ? ["id", "rsID"] : ["protein_change", "protein change"];
  const rows = asked.length ? asked.flatMap(variantsOf) : variants.rows;
  const lacking = rows.filter((row) => !variants.text(column, row)).length;
  const where = asked.length ? ` in ${listed(names(asked))}` : "";
  return lacking ? `The input gives no ${noun} for ${lacking.toLocaleString("en")} of ${counted(rows.length, "variant")}${where}, so try the position.` : "";
}

export function whyNothing(query) {
  const [words, place, asked] = [wordsOf(query), readPlace(query), genesAskedFor(query)];
  // In "TTN A5V", it may be the gene that was left out.
  const leftOut = exclusions(query) || (!place && !asked.length && words.length > 1 && exclusions(words[0]));
  if (leftOut) return sentences(leftOut, omissions(asked));
  const missing = !place && missingNames(words, asked);
  if (missing) return sentences(`Nothing here is called “${query}”.`, missing, asked.length ? omissions(asked) : study.extent);
  if (asked.length || (place && study.hasAllGenes)) return omissions(asked) || notInStudy(place ? `A variant at ${query}` : `“${query}”`);
  if (!study.extent) return sentences(notInStudy(`“${query}”`), similarGenes(query));
  const noGene = study.hasAllGenes ? "No gene of the study" : "No gene in this page";
  return sentences(`${noGene} is called “${query}”, and no variant in this page is.`, similarGenes(query), study.extent);
}
