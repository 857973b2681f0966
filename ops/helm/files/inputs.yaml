# The streams that each stage reads, as in shared/model/src/topology.rs. tests/kubernetes compares them with NATS's.
stages:
  politeness: [VISITS, OUTCOMES]
  fetcher: [FETCH]
  parser: [PAGES, REPLAY]
  renderer: [RENDER]
  dedup: [SEEDS, LINKS]
  archiver: [PAGES, RECORDS, DOMS]
# nats.shards divides these.
sharded: [LINKS, VISITS, FETCH, OUTCOMES, PAGES, RECORDS]
