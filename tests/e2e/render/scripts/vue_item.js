export default {
  data: () => ({ item: null }),
  async created() {
    this.item = await (await fetch(`/api/items/${this.$route.path.split("/").pop()}.json`)).json();
    document.title = this.item.name;
  },
  template: `<main v-if="item"><h1>{{ item.name }}</h1><p>{{ item.story }}</p>
    <p v-if="item.next"><router-link :to="'/item/' + item.next">The next one</router-link></p></main>`,
};
