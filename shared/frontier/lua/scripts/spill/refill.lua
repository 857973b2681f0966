-- Puts a spill block's URLs back into their queue, unless another scheduler has.
-- Input: job, domain, location, size, urls = { { id, rank, entry } }. Those of `size` that are missing stay unvisited.
-- Uses: jobs, queues, turns

local job = jobs.load(input.job)
local name = input.domain
if job.mode == 'ended' or not call('ZSCORE', key('blocks', job.id, name), input.location) then
  return
end

-- What can fail on a damaged key comes first, while the call can still be repeated.
queues.note_length(job.id, name, queues.length(job.id, name) + #input.urls)
call('SADD', key('domains', job.id), name)
local assets = tonumber(call('HGET', key('spilled-assets', job.id), input.location)) or 0
local ids_and_entries = {}
local ranks_and_ids = {}
for n, url in ipairs(input.urls) do
  ids_and_entries[2 * n - 1] = url.id
  ids_and_entries[2 * n] = cmsgpack.pack(url.entry)
  ranks_and_ids[2 * n - 1] = whole(url.rank)
  ranks_and_ids[2 * n] = url.id
end
call('SREM', key('hungry', job.id), name)
if #input.urls > 0 then
  call('HSET', job.entries_key, unpack(ids_and_entries))
  call('ZADD', key('queue', job.id, name), unpack(ranks_and_ids))
else
  -- The block is lost, and a job past max_pages must not wait for its assets.
  jobs.count(job, 'owed', -assets)
end
call('HDEL', key('spilled-assets', job.id), input.location)
call('ZREM', key('blocks', job.id, name), input.location)
jobs.count(job, 'spilled', -input.size)
jobs.count(job, 'unvisited', input.size - #input.urls)
turns.join(job.id, name)
