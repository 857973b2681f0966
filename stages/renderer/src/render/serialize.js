// A page's DOM as HTML that means the same without a browser.

// The nodes that a visitor sees in a node's place: a shadow root stands for its host's children, and a slot for those
// that are assigned to it.
function shownChildren(node) {
  if (node.shadowRoot) return node.shadowRoot.childNodes;
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  return assigned.length > 0 ? assigned : node.childNodes;
}

// The copy is made in a document that loads and runs nothing.
function flatten(node, inert) {
  const copy = inert.importNode(node, false);
  if (node.localName === "noscript") return copy;
  for (const child of shownChildren(node)) copy.appendChild(flatten(child, inert));
  return copy;
}

function tag(inert, name, attributes) {
  const element = inert.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element.outerHTML;
}

// Gives null if the tab does not show the page at `url`.
globalThis.serializeDom = ({ url, movesTo, maxChars }) => {
  const root = document.documentElement;
  if (!root || location.origin !== new URL(url).origin) return null;

  const inert = document.implementation.createHTMLDocument();
  const hasShadow = [...document.querySelectorAll("*")].some((element) => element.shadowRoot);
  // XHTML would be written as XML, whose empty tags mean something else in HTML.
  const needsCopy = hasShadow || document.contentType !== "text/html";
  const whole = (needsCopy ? flatten(root, inert) : root).outerHTML;
  let html = (document.doctype ? "<!DOCTYPE html>\n" : "") + whole.slice(0, maxChars);

  // A router may have changed the address that relative links start from.
  const withoutFragment = (address) => address.split("#")[0];
  if (withoutFragment(document.baseURI) !== withoutFragment(url) && !document.querySelector("base[href]")) {
    html += tag(inert, "base", { href: document.baseURI });
  }
  if (movesTo) html += tag(inert, "meta", { "http-equiv": "refresh", content: `0; url=${movesTo}` });
  return { html: html.toWellFormed(), isCut: whole.length > maxChars };
};
