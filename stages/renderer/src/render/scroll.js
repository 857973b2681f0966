// Scrolling through a page, for the content that it loads only when a visitor gets there.


// Many apps scroll an element of their own, and not the document.
function scrollers() {
  const found = [document.scrollingElement];
  for (const element of document.elementsFromPoint(innerWidth / 2, innerHeight / 2)) {
    const scrolls = ["auto", "scroll"].includes(getComputedStyle(element).overflowY);
    if (scrolls && !found.includes(element)) found.push(element);
  }
  return found.filter(Boolean);
}

globalThis.scrollOneScreen = () => {
  let hasMoved = false;
  for (const element of scrollers()) {
    const before = element.scrollTop;
    element.scrollBy({ top: Math.min(element.clientHeight, innerHeight), behavior: "instant" });
    hasMoved ||= element.scrollTop > before;
  }
  return hasMoved;
};

globalThis.scrollToTop = () => {
  for (const element of scrollers()) element.scrollTo({ top: 0, behavior: "instant" });
};

function measure(root, size) {
  for (const element of root.querySelectorAll("*")) {
    size.elements += 1;
    if (element.shadowRoot) {
      size.hasShadow = true;
      measure(element.shadowRoot, size);
    }
  }
  return size;
}

globalThis.measurePage = () => {
  const { elements, hasShadow } = measure(document, { elements: 0, hasShadow: false });
  const isBlank = !hasShadow && document.links.length === 0 && (document.body?.innerText ?? "").trim().length < 20;
  return { elements, isBlank };
};

void 0;
