// The usual ways to write a position and a protein change, each reduced to one form.
import { study } from "data";

const CHROMOSOMES = { 23: "X", 24: "Y", 25: "X", 26: "MT", M: "MT" };
const POSITION = /^(?:CHR)?([\w.]+?)[:_\s-]+(?:G\.)?(\d+)(?:\s*(?:-|–|\.\.)\s*(\d+))?(?:[:_\s-]*([ACGTN]+)[:_\s/>-]+([ACGTN]+))?$/;
const NUMBERS = /^(?:P\.)?(\d+)(?:(?:-|–|\.\.)(\d+))?$/;
// What may follow the residue. A gene such as C9orf72 starts as a protein change does.
const CHANGE = /^([A-Z*])(\d+)([A-Z*=?]?|(?:_[A-Z*]\d+)?(?:[A-Z*]?(?:FS|EXT)|DEL|DUP|INS|=).*)$/;
const LETTERS = { TER: "*", ...Object.fromEntries(Object.entries(study.aminoAcids).map(([name, letter]) => [name.toUpperCase(), letter])) };
const NAMES = new RegExp(Object.keys(LETTERS).join("|"), "g");

// Reads chr21:31,659,783, 21-31659783-C-T, 21_31659783_C_T, 21:100-200 or chr21. Anything else gives undefined.
export function readPlace(text) {
  const plain = text.toUpperCase().replaceAll(",", "");
  const whole = plain.match(/^CHR(\d+|[XYM]|MT)$/);
  const [, chrom, start, end = start, ref, alt] = whole ? [...whole, 1, Infinity] : (plain.match(POSITION) ?? []);
  return chrom && { chrom: CHROMOSOMES[chrom] ?? chrom, start: Number(start), end: Number(end), ref, alt };
}

// Reads 31,659,783, 114 or 100-120, which may be positions or residues. Returns a test of a number, or undefined.
export function readNumbers(text) {
  const [, start, end = start] = text.toUpperCase().replaceAll(",", "").match(NUMBERS) ?? [];
  return start && ((number) => Number(start) <= number && number <= Number(end));
}

// Tells whether a variant's or a gene's place is among those asked for. Alleles count only if both have them.
export function overlaps(asked, place) {
  const sameAlleles = !asked.ref || !place?.ref || (asked.ref === place.ref && asked.alt === place.alt);
  return place?.chrom === asked.chrom && place.start <= asked.end && place.end >= asked.start && sameAlleles;
}

// Writes p.Ala5Val, p.(A5V) and a5v as A5V; any stop as *; and any frameshift as, say, Q1756FS.
export function readChange(text) {
  const short = text.toUpperCase().replace(/^(.*:)?P\.|[()]/g, "").replace(NAMES, (name) => LETTERS[name]);
  const [, from, residue, to] = short.match(CHANGE) ?? [];
  return from && from + residue + (to.includes("FS") ? "FS" : ({ X: "*", [from]: "=" }[to] ?? to));
}

// A residue alone, such as A5, stands for every change at it.
export function isChange(asked, change) {
  return change === asked || (/^.\d+$/.test(asked) && change?.match(/^.\d+/)[0] === asked);
}
