// Joins the search, the tables and the two views.
import { omissions, whyNothing } from "absence";
import { geneOf, genes, tables, unmarked, variantName, variants, variantsOf } from "data";
import { counted, sentences } from "elements";
import { GeneView } from "gene_view";
import { search } from "search";
import { TableView } from "tables";
import { showVariant } from "variant_view";

const TYPING_PAUSE = 200; // milliseconds

const find = (selector) => document.querySelector(selector);
const [form, input, status, scope, geneBox, variantBox] = ["#search", "#search input", "#search output", "#scope", "#gene-view", "#variant-view"].map(find);

document.body.classList.add("started");
const geneTable = new TableView(find("#genes-table"), genes, { choose: chooseGene, link: "gene", rows: [] });
const variantTable = new TableView(find("#variants-table"), variants, { choose: chooseVariant, link: "variant_id", rows: [] });
const geneView = new GeneView(geneBox, chooseVariant);
const chooseImplicated = (row) => chooseGene(genes.where("gene", tables.implicated.text("0", row))[0]);
const options = { implicated: { choose: chooseImplicated, link: "0", length: 25 } };
for (const box of document.querySelectorAll("[data-table]:not(#explorer *)")) {
  new TableView(box, tables[box.dataset.table], options[box.dataset.table]);
}
for (const link of document.querySelectorAll("figure a[download]")) link.href = link.closest("figure").querySelector("img").src;

let found;

function showViews(gene, variant) {
  geneTable.highlight(gene);
  variantTable.highlight(variant);
  showVariant(variantBox, variant);
  return geneView.show(gene);
}

async function chooseGene(gene) {
  const rows = variantsOf(gene);
  variantTable.show(rows);
  scope.hidden = false;
  scope.querySelector("span").textContent = `Showing the variants of ${genes.text("gene", gene)}.`;
  await showViews(gene, rows[0]);
  geneBox.scrollIntoView({ block: "nearest" });
}

async function chooseVariant(variant) {
  await showViews(geneOf(variant), variant);
  variantBox.scrollIntoView({ block: "nearest" });
}

function hint() {
  const [gene, name] = [variants.text("gene", 0), unmarked(variantName(0))];
  return `For example ${gene}, ${variants.text("protein_change", 0) && `${gene} ${name}, `}${unmarked(variants.text("variant_id", 0))}, or a range of positions.`;
}

function outcome(query) {
  if (!query) return ["hint", hint()];
  if (!found.variants.length) return ["empty", whyNothing(query)];
  const counts = `“${query}” finds ${counted(found.variants.length, "variant")} in ${counted(found.genes.length, "gene")}.`;
  return ["", sentences(counts, omissions(found.genes))];
}

function runSearch() {
  const query = unmarked(input.value.trim());
  found = search(query);
  [status.className, status.textContent] = outcome(query);
  scope.hidden = true;
  geneTable.show(found.genes);
  variantTable.show(found.variants);
  const [variant] = found.variants;
  return showViews(query && variant !== undefined ? geneOf(variant) : found.genes[0], variant);
}

let typing;
input.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(runSearch, TYPING_PAUSE);
};
form.onsubmit = async (event) => {
  event.preventDefault();
  clearTimeout(typing);
  await runSearch();
  (found.variants.length === 1 ? variantBox : find("#genes")).scrollIntoView();
};
scope.querySelector("button").onclick = () => {
  input.value = "";
  runSearch();
};

await runSearch();
document.body.classList.add("ready");
