// Where a gene's variants and domains lie along its chart: by residue if most have one, and else by position.
import { variants } from "data";
import { readPlace } from "spellings";

const LONG_GAP = 300; // bases
const GAPS_SHARE = 0.2; // the width of all long gaps, over that of the rest

const number = (name, row) => Number(variants.text(name, row).replaceAll(",", ""));

// A variant with no residue, as at a splice site, stands beside its nearest neighbour that has one.
function proteinAxis(rows, known, places) {
  const distance = (i, j) => Math.abs(places[i] && places[j] ? places[i].start - places[j].start : i - j);
  const nearest = (i) => known.reduce((best, j) => (distance(i, j) < distance(i, best) ? j : best));
  const x = rows.map((row, i) => number("protein_position", row) || number("protein_position", rows[nearest(i)]));
  const note = known.length < rows.length && "Variants without a residue stand at the nearest one.";
  return { x, start: 0, label: "Residue", note, isProtein: true };
}

function genomeAxis(places, width) {
  const gaps = places.map((place, i) => (i ? place.start - places[i - 1].start : 0));
  const long = gaps.filter((gap) => gap > LONG_GAP);
  const rest = gaps.reduce((sum, gap) => sum + (gap > LONG_GAP ? 0 : gap), 0);
  const shortened = Math.min(LONG_GAP, Math.max(1, (GAPS_SHARE * rest) / long.length));
  let reached = 0;
  const x = gaps.map((gap) => (reached += gap > LONG_GAP ? shortened : gap));
  const shaded = x.filter((_, i) => gaps[i] > LONG_GAP).map((end) => [end - shortened, end]);
  // Round numbers would fall in the gaps, so ticks go on variants.
  const [ticks, apart] = [new Map(), (reached * 130) / width];
  let last = -apart / 2;
  for (const [i, at] of x.entries()) {
    if (at - last < apart || at > reached - apart / 3) continue;
    ticks.set(at, places[i].start.toLocaleString("en"));
    last = at;
  }
  const note = long.length > 0 && "Shaded gaps, such as introns, are shortened.";
  return { x, start: 0, label: `Position on chromosome ${places[0].chrom}`, note, ticks, shaded };
}

// A domain reaches from its first variant to its last, or over its own residues where the results give them.
function domains(rows, axis) {
  const found = new Map();
  rows.forEach((row, i) => {
    const [name, span] = [variants.text("domain", row), variants.text("domain_span", row)];
    if (!name || variants.columns.domain.kind !== "text") return;
    const [first, last] = span.split("..").map(Number);
    const ends = axis.isProtein && first <= axis.x[i] && axis.x[i] <= last ? [first, last] : [axis.x[i]];
    const key = axis.isProtein && ends.length === 1 ? name : name + span;
    const { left, right } = found.get(key) ?? { left: Infinity, right: -Infinity };
    found.set(key, { name, left: Math.min(left, ...ends), right: Math.max(right, ...ends) });
  });
  return [...found.values()];
}

// Returns the rows in genome order, with each one's `x`. `width` is the chart's, in pixels.
export function geneAxis(unordered, width) {
  const rows = unordered.toSorted((a, b) => variants.code("variant_id", a) - variants.code("variant_id", b));
  const places = rows.map((row) => readPlace(variants.text("variant_id", row).split(":", 2).join(":")));
  const known = [...rows.keys()].filter((i) => variants.text("protein_position", rows[i]));
  const isPlaced = places.every((place, i) => place && place.chrom === places[0].chrom && place.start >= (places[i - 1]?.start ?? 0));
  let axis = { x: rows.map((_, i) => i + 1), start: 0, label: "Variant, in the table's order" };
  if (2 * known.length >= rows.length) axis = proteinAxis(rows, known, places);
  else if (isPlaced) axis = genomeAxis(places, width);
  const spans = domains(rows, axis);
  const end = [...axis.x, ...spans.map((domain) => domain.right)].reduce((a, b) => Math.max(a, b), 1);
  return { ...axis, rows, end, domains: spans };
}
