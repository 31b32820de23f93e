// Where a gene's variants and domains lie along its chart: by residue if most have one, and else by position.
import { variants } from "data";
import { largest } from "elements";
import { readPlace } from "spellings";

const LONG_GAP = 300; // bases
const GAPS_SHARE = 0.2; // the width of all long gaps, over that of the rest
const STRIP_SHARE = 0.12; // the most that variants without a residue take, over the protein's width
const TICK_WIDTH = 170; // pixels for a position in the genome, and half as many for a residue

const roundStep = (least) => [1, 2, 5, 10].map((k) => k * 10 ** Math.floor(Math.log10(Math.max(least, 1)))).find((step) => step >= least);

// A domain reaches from its first variant to its last, or over its own residues where the results give them.
function domains(rows, x, isProtein) {
  const found = new Map();
  for (const [i, row] of rows.entries()) {
    const [name, span] = [variants.text("domain", row), variants.text("domain_span", row)];
    if (!name || x[i] === undefined) continue;
    const [first, last] = span.split("..").map(Number);
    const ends = isProtein && first <= x[i] && x[i] <= last ? [first, last] : [x[i]];
    // A span in bases is one exon's, and along the protein a domain's exons join.
    const key = isProtein && ends.length === 1 ? name : name + span;
    const { left, right } = found.get(key) ?? { left: Infinity, right: -Infinity };
    found.set(key, { name, left: Math.min(left, ...ends), right: Math.max(right, ...ends) });
  }
  return [...found.values()];
}

// Variants without a residue, as at splice sites, go in a strip of their own, so that none gets a place that it may not have.
function proteinAxis(rows, width) {
  const residues = rows.map((row) => variants.value("protein_position", row));
  const spans = domains(rows, residues, true);
  const last = largest([...residues.filter(Boolean), ...spans.map((domain) => domain.right)]);
  const outside = residues.filter((residue) => !residue).length;
  const [left, size] = [1.03 * last, last * Math.max(0.04, Math.min(outside / rows.length, STRIP_SHARE))];
  let placed = 0;
  const x = residues.map((residue) => residue || left + (size * ++placed) / (outside + 1));
  const step = roundStep((last * TICK_WIDTH) / 2 / width);
  const marks = [1, ...Array.from({ length: Math.floor(last / step) }, (_, i) => (i + 1) * step)];
  const ticks = new Map(marks.map((residue) => [residue, residue.toLocaleString("en")]));
  const strip = outside > 0 && { end: left + size, shaded: [[left, left + size]], note: "The shaded strip holds variants without a residue." };
  return { x, label: "Residue", ticks, domains: spans, length: last, end: last, ...strip };
}

function genomeAxis(rows, places, width) {
  const gaps = places.map((place, i) => (i ? place.start - places[i - 1].start : 0));
  const long = gaps.filter((gap) => gap > LONG_GAP);
  const rest = gaps.reduce((sum, gap) => sum + (gap > LONG_GAP ? 0 : gap), 0);
  const shortened = Math.min(LONG_GAP, Math.max(1, (GAPS_SHARE * rest) / long.length));
  let reached = 0;
  const x = gaps.map((gap) => (reached += gap > LONG_GAP ? shortened : gap));
  const shaded = x.filter((_, i) => gaps[i] > LONG_GAP).map((end) => [end - shortened, end]);
  // Round numbers would fall in the gaps, so ticks go on variants.
  const [ticks, apart] = [new Map(), (reached * TICK_WIDTH) / width];
  let last = -apart / 2;
  for (const [i, at] of x.entries()) {
    if (at - last < apart || at > reached - apart / 3) continue;
    ticks.set(at, places[i].start.toLocaleString("en"));
    last = at;
  }
  const note = long.length > 0 && "Shaded gaps, such as introns, are shortened.";
  const length = Math.max(reached, 1);
  return { x, label: `Position on chromosome ${places[0].chrom}`, note, ticks, shaded, domains: domains(rows, x, false), length, end: length };
}

// Returns the rows in genome order and each one's `x`. The gene runs from 0 to `length`, and the axis to `end`.
// `width` is the chart's, in pixels.
export function geneAxis(unordered, width) {
  const rows = unordered.toSorted((a, b) => variants.code("variant_id", a) - variants.code("variant_id", b));
  if (2 * rows.filter((row) => variants.text("protein_position", row)).length >= rows.length) {
    return { rows, ...proteinAxis(rows, width) };
  }
  const places = rows.map((row) => readPlace(variants.text("variant_id", row).split(":", 2).join(":")));
  if (places.every((place, i) => place && place.chrom === places[0].chrom && place.start >= (places[i - 1]?.start ?? 0))) {
    return { rows, ...genomeAxis(rows, places, width) };
  }
  return { rows, x: rows.map((_, i) => i + 1), label: "Variant, in the table's order", domains: [], length: rows.length, end: rows.length };
}
