// Says why a search found no variant, or not all of them.
import { excluded, genes, holdsWhole, study, unmarked, variantName, variants, variantsOf } from "data";
import { counted, listed, sentences } from "elements";
import { genesAskedFor, genesNamed, idTest, variantsFound, wordsOf, wordTest } from "search";
import { readChange, readPlace } from "spellings";

const MOST_NAMED = 5;
const MOST_CHECKED = 50;
const CHROMOSOME = /^(\d\d?|X|Y|MT)$/;
const RSID = /\brs\d+\b/i;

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
  return cut.length ? `To keep this page small, it leaves out variants of ${which}. Look in ${study.variantsFile}, which has them all.` : "";
}

function notInStudy(what) {
  return study.hasAllExclusions ? `${what} is not in the study.` : `${what} was not analysed. If the input had it, excluded.tsv says why.`;
}

function similarGenes(word) {
  const rows = genes.rows.filter(genes.matcher("gene", (name) => name.toUpperCase().startsWith(word.toUpperCase())));
  return rows.length ? `Genes that start so: ${names(rows.slice(0, MOST_NAMED)).join(", ")}${rows.length > MOST_NAMED ? ", …" : "."}` : "";
}

// A variant may be in the study without the rsID or the protein change that was asked for. Returns a sentence if so.
function missingNames(word, asked) {
  const hasRsid = (row) => ["id", "variant_id"].some((name) => RSID.test(variants.text(name, row)));
  const [isNamed, noun] = RSID.test(word) ? [hasRsid, "rsID"] : [(row) => variants.text("protein_change", row), "protein change"];
  const rows = asked.length ? asked.flatMap(variantsOf) : variants.rows;
  const lacking = rows.filter((row) => !isNamed(row)).length;
  const where = asked.length ? ` in ${listed(names(asked))}` : "";
  return lacking ? `The input gives no ${noun} for ${lacking.toLocaleString("en")} of ${counted(rows.length, "variant")}${where}, so try the position.` : "";
}

// SOD1's p.Ala5Val is still widely called A4V. Returns a sentence if the page has the change one residue on.
function renumbered(word, asked) {
  const next = readChange(word)?.replace(/(?<=^.|_.)\d+/g, (residue) => Number(residue) + 1);
  const isAsked = (row) => !asked.length || names(asked).includes(variants.text("gene", row));
  const rows = next ? variantsFound(next).filter(isAsked).slice(0, MOST_NAMED) : [];
  const found = rows.map((row) => `${variants.text("gene", row)} ${unmarked(variantName(row))}`);
  return found.length ? `Older papers count without the first methionine, so try ${found.join(" or ")}.` : "";
}

function whyNoName(query, word, asked) {
  const omitted = asked.length ? omissions(asked) : study.extent;
  const doubts = sentences(renumbered(word, asked), missingNames(word, asked), omitted);
  return doubts ? sentences(`Nothing here is called “${query}”.`, doubts) : notInStudy(`“${query}”`);
}

function whyNoPlace(query, asked) {
  if (!study.hasPositions) return `Nothing here is at ${query}, but the input does not give every variant a position.`;
  return omissions(asked) || (!study.hasAllGenes && study.extent) || notInStudy(`A variant at ${query}`);
}

// Such a query may be for something that the study has under other words, so this claims nothing of the study.
function whyNoMatch(query, others, asked) {
  const unknown = others.filter((word) => !variants.rows.some(wordTest(word))).map((word) => `“${word}”`);
  const noGene = !asked.length && others.length === 1 && study.hasAllGenes && "No gene that was analysed has that name.";
  return sentences(
    `Nothing in this page matches “${query}”.`,
    noGene || (unknown.length > 0 && `The search does not know ${listed(unknown)}.`),
    similarGenes(query) || "Try a gene, a protein change, an rsID, a position or a class.",
    asked.length ? omissions(asked) : study.extent,
  );
}

// Only a position, an rsID or a protein change, with or without its gene, is ever said not to be in the study.
export function whyNothing(query) {
  const [words, asked] = [wordsOf(query), genesAskedFor(query)];
  const isPlace = CHROMOSOME.test(readPlace(query)?.chrom);
  // In "TTN A5V", it may be the gene that was left out.
  const leftOut = exclusions(query) || (!isPlace && !asked.length && words.length > 1 && exclusions(words[0]));
  if (leftOut) return sentences(leftOut, omissions(asked));
  if (isPlace) return whyNoPlace(query, asked);
  const others = words.filter((word) => !genesNamed(word).length);
  if (!others.length && omissions(asked)) return omissions(asked);
  const isName = others.length === 1 && (/^rs\d+$/i.test(others[0]) || readChange(others[0]));
  return isName ? whyNoName(query, others[0], asked) : whyNoMatch(query, others, asked);
}
