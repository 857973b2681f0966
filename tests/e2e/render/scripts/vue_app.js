import Vue from "/lib/vue.esm.browser.js";
import VueRouter from "/lib/vue-router.esm.browser.js";

const List = {
  data: () => ({ items: [] }),
  async created() {
    this.items = await (await fetch("/api/items.json")).json();
  },
  template: `<main v-if="items.length"><h1>All the items</h1>
    <p v-for="item in items"><router-link :to="'/item/' + item.id">{{ item.name }}</router-link></p></main>`,
};

// Debian builds the router with a path-to-regexp that lacks this field. So routes here have no named parameters.
RegExp.prototype.keys = [];

Vue.use(VueRouter);
const routes = [
  { path: "/", component: List },
  { path: "/item/:id", component: () => import("/vue_item.js") },
];
const mode = document.querySelector("#app").dataset.mode;
const template = `<div><nav><router-link to="/">Start</router-link></nav><router-view /></div>`;
new Vue({ router: new VueRouter({ mode, routes }), template }).$mount("#app");
