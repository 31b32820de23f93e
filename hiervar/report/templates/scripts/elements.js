// Elements and phrases. Text enters the page only as text nodes, so a name can never become markup.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
export const badge = (text) => text && element("span", { className: `mark ${text}` }, text);
export const sentences = (...parts) => parts.flat().filter(Boolean).join(" ");
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const equation = (name, text) => (text.startsWith("<") ? `${name} < ${text.slice(1)}` : `${name} = ${text}`);
export const listed = (names) => new Intl.ListFormat("en-GB").format(names);
