const { createElement: h, useEffect, useState } = React;

function useJson(path) {
  const [value, setValue] = useState(null);
  useEffect(() => {
    fetch(path).then(async (response) => setValue(await response.json()));
  }, [path]);
  return value;
}

function Link({ to, children }) {
  const onClick = (event) => {
    event.preventDefault();
    history.pushState(null, "", to);
    dispatchEvent(new PopStateEvent("popstate"));
  };
  return h("a", { href: to, onClick }, children);
}

function List() {
  const items = useJson("/api/items.json");
  const line = (item) => h("p", { key: item.id }, h(Link, { to: `/item/${item.id}` }, item.name));
  return items && h("main", null, h("h1", null, "All the items"), items.map(line));
}

function Item({ id }) {
  const item = useJson(`/api/items/${id}.json`);
  const next = item?.next && h("p", null, h(Link, { to: `/item/${item.next}` }, "The next one"));
  return item && h("main", null, h("h1", null, item.name), h("p", null, item.story), next);
}

function Router() {
  const [path, setPath] = useState(location.pathname);
  useEffect(() => addEventListener("popstate", () => setPath(location.pathname)), []);
  const id = path.match(/^\/item\/(\d+)$/)?.[1];
  return h("div", null, h("nav", null, h(Link, { to: "/" }, "Start")), id ? h(Item, { id }) : h(List));
}

ReactDOM.createRoot(document.querySelector("#app")).render(h(Router));
