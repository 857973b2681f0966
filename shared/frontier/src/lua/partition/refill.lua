-- Puts a block's URLs back into their queue, unless another scheduler has.
-- Input: job, domain, place, size, urls = { { id, rank, entry } }. Those of `size` that are missing stay unvisited.

local job, name = load_job(input.job), input.domain
if job.mode ~= 'ended' and call('ZSCORE', key('blocks', job.id, name), input.place) then
  local entries, ranks = {}, {}
  for n, url in ipairs(input.urls) do
    entries[2 * n - 1], entries[2 * n] = url[1], cmsgpack.pack(url[3])
    ranks[2 * n - 1], ranks[2 * n] = whole(url[2]), url[1]
  end
  if ranks[1] then
    call('HSET', job.entries, unpack(entries))
    call('ZADD', key('queue', job.id, name), unpack(ranks))
  end
  call('ZREM', key('blocks', job.id, name), input.place)
  call('SREM', key('hungry', job.id), name)
  count(job, 'spilled', -input.size)
  count(job, 'unvisited', input.size - #input.urls)
  take_turn(job, name)
  note_length(job, name)
end
return finish(true)
