// The view of one variant: how it came by its probability, in plain sentences.
import { exclusions } from "absence";
import { carrierColumns, geneOf, genes, study, unmarked, variantName, variants } from "data";
import { badge, element, equation, listed, sentences } from "elements";

const MOST_SCORES = 4; // in a sentence; the facts below it have all
const [SLIGHT_LOG10_BF, STRONG_LOG10_BF] = [0.5, 1];

const labelled = (name, row) => `${variants.columns[name].label} ${variants.text(name, row)}`;

const isRecessive = (row) => genes.value("probability_recessive", geneOf(row)) > 0.5;

// Returns a verb for a step from one of the variant's probabilities to the next.
function moved(from, to, row) {
  if (variants.text(from, row) === variants.text(to, row)) return `leave it at ${variants.text(to, row)}`;
  return `${variants.value(to, row) > variants.value(from, row) ? "raise" : "lower"} it to ${variants.text(to, row)}`;
}

function carriers(row) {
  const counts = carrierColumns([row]).filter((name) => variants.text(name, row)).map((name) => {
    const [count, noun] = [variants.text(name, row), variants.columns[name].label.toLowerCase()];
    return `${count} ${count === "1" ? noun.slice(0, -1) : noun}`;
  });
  return listed(counts);
}

function homozygotes(row) {
  const names = Object.keys(variants.columns).filter((name) => name.endsWith("homozygotes") && !name.includes(":"));
  const counts = names.map((name) => `${variants.columns[name].label}: ${variants.text(name, row)}`);
  return names.some((name) => variants.value(name, row) > 0) && `${counts.join("; ")}.`;
}

function chance(row) {
  const total = study.carriers.reduce((sum, name) => sum + variants.value(name, row), 0);
  const expected = (total * study.caseShare).toLocaleString("en", { maximumSignificantDigits: 2, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
  const outcome = study.effect === "hazard ratio" ? "have had the event" : "be cases";
  return study.caseShare > 0 && total > 0 && `With no effect, about ${expected} would ${outcome}, covariates aside.`;
}

function priorStep(row) {
  const scores = variants.named("score:").filter((name) => variants.text(name, row)).slice(0, MOST_SCORES);
  const domain = variants.text("domain", row) && `domain ${variants.text("domain", row)}`;
  const known = [variants.text("consequence", row), domain, ...scores.map((name) => labelled(name, row))].filter(Boolean);
  const grounds = known.length ? `Its annotations (${known.join(", ")}) and its frequency give` : "It has no scores, so its frequency alone gives";
  return `${grounds} it a probability of ${variants.text("prior", row)} of being causal, in a typical gene that matters.`;
}

function geneFacts(row) {
  const gene = geneOf(row);
  const [probability, mechanism] = [genes.text("probability", gene), genes.text("mechanism", gene)];
  return probability && `In all, the gene matters with probability ${probability}${mechanism && `, most likely by the mechanism “${mechanism}”`}.`;
}

function competition(row) {
  const set = variants.text("credible_set", row);
  if (set) return `It shares carriers with other variants, and competes with them for one signal (credible set ${set}).`;
  const unrewarded = variants.value("log10_bf_risk", row) > STRONG_LOG10_BF && variants.value("pip", row) < variants.value("pip_before_carriers", row);
  return unrewarded && "They show an effect, but a linked variant explains it better, or it is unlike the gene's other effects.";
}

function steps(row) {
  const gene = variants.text("gene", row);
  const first = ["prior", "1. Its scores", priorStep(row)];
  if (!variants.text("pip_before_carriers", row)) {
    const both = `The other variants of ${gene} and its own carriers (${carriers(row)}) ${moved("prior", "pip", row)}.`;
    const recessive = isRecessive(row);
    const why = recessive
      ? "The gene is probably recessive, so only people with two alleles tell."
      : study.hasBeforeCarriers && `The two cannot be told apart, since this variant gives most of the evidence for ${gene}.`;
    return [first, ["pip", "2. With its gene and its carriers", sentences(both, why, geneFacts(row), !recessive && chance(row), competition(row))]];
  }
  const rest = `The other variants of ${gene} ${moved("prior", "pip_before_carriers", row)}, by what they say of whether and how the gene acts.`;
  const own = `Its own carriers (${carriers(row)}) ${moved("pip_before_carriers", "pip", row)}.`;
  return [first, ["pip_before_carriers", "2. With the rest of its gene", sentences(rest, geneFacts(row))], ["pip", "3. With its own carriers", sentences(own, chance(row), competition(row))]];
}

function story(row) {
  const items = steps(row).filter(([name]) => variants.text(name, row)).map(([name, title, words]) => {
    const bar = element("div", { className: "bar", style: `--share: ${100 * variants.value(name, row)}%` });
    return element("li", {}, element("h4", {}, title), element("b", {}, variants.text(name, row)), bar, element("p", {}, words));
  });
  return element("ol", { className: "steps" }, ...items);
}

function openEnds(interval) {
  const [lower, upper] = interval.split(" to ");
  const ends = [lower === (study.isRatio ? "0.00" : "-∞") && "lower", upper === "∞" && "upper"].filter(Boolean);
  return ends.length ? `; the data set no ${ends.join(" or ")} limit` : "";
}

function verdict(row) {
  const text = (name) => variants.text(name, row);
  const twoLead = isRecessive(row) && text("homozygous_effect");
  const effect = !twoLead && text("effect") && `${study.effect} is ${text("effect")} (95% interval ${text("interval")}${openEnds(text("interval"))}).`;
  const two = text("homozygous_effect") && `With two alleles, or a male's one on X, ${effect ? "that" : `its ${study.effect} if causal`} is ${text("homozygous_effect")} (95% interval ${text("homozygous_interval")}).`;
  if (text("pip")) return sentences(effect && `If it is causal, its ${effect}`, two && effect && "That is for one allele.", two, isRecessive(row) && "One allele alone probably has no effect.", `The probability that it is causal is ${text("pip")}.`);
  if (text("z")) return sentences(effect && `Its ${effect}`, two, `This prior gives no probabilities, and ranks by z, which is ${text("z")}.`);
  if (text("mark") === "common") {
    return `Its frequency, ${text("maf")}, is above the limit for rare variants, ${study.maxMaf}. It was tested on its own, and the model gives it no probability.`;
  }
  return sentences("It is not in the model, so it has no probability.", exclusions(unmarked(text("variant_id"))));
}

function ownEvidence(row) {
  const text = (name) => variants.text(name, row);
  const factor = variants.value("log10_bf_risk", row);
  const raised = study.isRatio ? "a raised risk" : "a raised trait";
  const leaning = Math.abs(factor) < SLIGHT_LOG10_BF ? `says little for or against ${raised}` : `is evidence ${factor > 0 ? "for" : "against"} ${raised}`;
  return sentences(
    text("p") && `Without scores or the rest of the gene, it has ${equation("p", text("p"))}, from ${carriers(row)}.`,
    homozygotes(row),
    text("log10_bf_risk") && `Its log10 Bayes factor for risk is ${text("log10_bf_risk")}, which ${leaning}.`,
    text("p_heterogeneity") && `The test of equal effects in the cohorts gives ${equation("p", text("p_heterogeneity"))}.`,
    text("effect_allele") && `Counts and effects are those of the reference allele, ${text("effect_allele")}, which is the rarer here.`,
  );
}

function facts(row) {
  const names = ["variant_id", "id", "consequence", "domain", "maf", ...variants.named("score:"), ...variants.named("carried:")];
  const pairs = names.filter((name) => variants.text(name, row)).map((name) => {
    const { label, meaning } = variants.columns[name];
    return element("div", { title: meaning }, element("dt", {}, label), element("dd", {}, variants.text(name, row)));
  });
  return element("dl", { className: "facts" }, ...pairs);
}

// Explains the variant of this row, or nothing if it is undefined.
export function showVariant(box, row) {
  box.hidden = row === undefined;
  if (box.hidden) return;
  box.replaceChildren(
    element("h3", {}, element("i", {}, variants.text("gene", row)), ` ${variantName(row)}`, badge(variants.text("mark", row))),
    element("p", { className: "summary" }, verdict(row)),
    variants.text("pip", row) && story(row),
    element("p", {}, ownEvidence(row)),
    facts(row),
  );
}
