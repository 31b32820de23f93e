// The view of one gene: its evidence in words, its chart and its masks.
import { omissions } from "absence";
import { genes, holdsWhole, masks, variantName, variants, variantsOf } from "data";
import { badge, element, equation, sentences } from "elements";
import { geneAxis } from "gene_axis";
import { geneChart, MEASURES } from "gene_chart";
import { TableView } from "tables";

const SAVED_WIDTH = 900;

function summary(gene) {
  const text = (name) => genes.text(name, gene);
  const prior = text("gene_prior") && `, from a prior of ${text("gene_prior")}`;
  const direction = text("direction") && ` (${text("direction")})`;
  const [driver] = variants.where("variant_id", text("driven_by"));
  return sentences(
    text("probability") && `The probability that it matters is ${text("probability")}${prior}.`,
    text("log10_bf") && `Its log10 Bayes factor is ${text("log10_bf")}.`,
    text("p") && `The set tests give ${equation("p", text("p"))}${text("q") && ` and ${equation("q", text("q"))}`}.`,
    text("p_heterogeneity") && `For its top mask, the test of equal effects in the cohorts gives ${equation("p", text("p_heterogeneity"))}.`,
    text("mechanism") && `If it matters, its likeliest mechanism is “${text("mechanism")}”${direction}, with probability ${text("mechanism_probability")}.`,
    genes.value("probability_recessive", gene) > 0.5 && `If it matters, it is recessive with probability ${text("probability_recessive")}.`,
    text("driven_by") && `The evidence rests on one variant, ${driver === undefined ? text("driven_by") : variantName(driver)}.`,
    text("adjusted_for") && `Its model is adjusted for the common signals ${text("adjusted_for")}.`,
  );
}

export class GeneView {
  constructor(box, chooseVariant) {
    Object.assign(this, { box, chooseVariant, measure: box.querySelector("select"), drawing: Promise.resolve() });
    const measures = Object.keys(MEASURES).filter((name) => variants.has(name));
    this.measure.append(...measures.map((name) => new Option(MEASURES[name].label, name)));
    this.measure.onchange = () => this.draw();
    box.querySelector(".save").onclick = () => this.save();
    const maskBox = box.querySelector("#masks-table");
    this.masks = maskBox && new TableView(maskBox, masks, { rows: [], length: 25 });
    // Paper has another width than the window, and a chart cannot lay itself out again in time. A picture of it can shrink.
    addEventListener("beforeprint", () => box.querySelector(".printed-chart").replaceChildren(this.view?.export("png").canvas ?? ""));
  }

  // Shows the gene of this row, or nothing if it is undefined.
  show(gene) {
    this.box.hidden = gene === undefined;
    if (gene === undefined || gene === this.gene) return this.drawing;
    Object.assign(this, { gene, name: genes.text("gene", gene), rows: variantsOf(gene) });
    this.box.querySelector("h3").replaceChildren(element("i", {}, this.name), badge(genes.text("mark", gene)));
    const maskRows = masks.where("gene", this.name);
    const elsewhere = !maskRows.length && genes.value("n_variants", gene) > 0 && "Its masks are in masks.tsv.";
    this.box.querySelector(".summary").textContent = sentences(summary(gene), omissions([gene]), elsewhere);
    this.masks?.show(maskRows);
    return this.draw();
  }

  // Charts are drawn in turn, so that a slow one cannot replace a later choice.
  draw() {
    this.box.ariaBusy = "true";
    this.drawing = this.drawing.then(async () => {
      this.view?.remove();
      this.view = undefined;
      this.box.querySelector(".chart").replaceChildren();
      // Part of a gene would pass for the whole of it.
      const figure = this.box.querySelector("figure");
      figure.hidden = !this.rows.length || !holdsWhole(this.gene);
      if (!figure.hidden) await this.fill(figure);
      this.box.ariaBusy = "false";
    });
    return this.drawing;
  }

  async fill(figure) {
    const width = figure.clientWidth;
    const axis = geneAxis(this.rows, width);
    const some = (mark) => this.rows.some((row) => variants.text("mark", row) === mark);
    const common = this.measure.value !== "p" && some("common");
    const outside = this.measure.value !== "p" && this.rows.some((row) => variants.text("outside", row));
    figure.querySelector("figcaption").textContent = sentences(
      "Each mark is a variant, and the bars below count its carriers on a log scale.",
      some("discovery") && "Discoveries are outlined.",
      axis.note,
      common && "Common variants are not in the model, and have a height only when that is −log₁₀ p.",
      outside && "Black triangles above the scale are variants with p < 5e-8 that the model left out.",
    );
    const plot = geneChart(axis, this.measure.value, { width, title: this.name, choose: this.chooseVariant });
    this.view = await Bokeh.Plotting.show(plot, figure.querySelector(".chart"));
  }

  // The screen's chart is a bitmap, which is quick. A second one is drawn out of sight, as SVG.
  async save() {
    const plot = geneChart(geneAxis(this.rows, SAVED_WIDTH), this.measure.value, { width: SAVED_WIDTH, title: this.name });
    const holder = document.body.appendChild(element("div", { style: "position: fixed; left: -9999px; top: 0" }));
    const view = await Bokeh.Plotting.show(plot, holder);
    await view.ready;
    const picture = await view.export("svg").to_blob();
    element("a", { href: URL.createObjectURL(picture), download: `${this.name}.svg` }).click();
    view.remove();
    holder.remove();
  }
}
