-- Takes the tails of a job's longest queues out of the frontier, and keeps them under numbers until they are stored.
-- Input: job, share (of its URLs here). Output: blocks = every sealed block, as it is stored.
-- Uses: entries, isolation, jobs, queues

local MOST_BLOCK_URLS = 1000
local URLS_A_CALL = 1000

local job = jobs.load(input.job)
local sealed = key('sealed', job.id)

-- Retries, probes and redirect revisits share their rank with assets. They are few and soon due, so they stay.
local function may_spill(rank, entry)
  local is_new_asset = entries.is_asset(entry[entries.KIND]) and entry[entries.COUNTED] and entry[entries.ATTEMPTS] == 0
  return rank >= 0 or is_new_asset
end

-- Gives the ids of those of the queue's last URLs that may spill, and the URLs as a block holds them.
local function read_tail(queue, most)
  local ids_and_ranks =
    call('ZRANGE', queue, '+inf', queues.EXEMPT_RANK, 'BYSCORE', 'REV', 'LIMIT', 0, most, 'WITHSCORES')
  local tail = {}
  for n = 1, #ids_and_ranks / 2 do
    tail[n] = ids_and_ranks[2 * n - 1]
  end
  local ids = {}
  local urls = {}
  if #tail == 0 then
    return ids, urls
  end
  for n, stored in ipairs(call('HMGET', job.entries_key, unpack(tail))) do
    local rank = tonumber(ids_and_ranks[2 * n])
    local entry = entries.decode(stored)
    if may_spill(rank, entry) then
      ids[#ids + 1] = tail[n]
      urls[#urls + 1] = { tail[n], rank, entry }
    end
  end
  return ids, urls
end

-- Returns how many URLs it has sealed. `SealedBlock` and `SpilledUrl` in `src/spill/` name the parts of its arrays.
local function seal(name, most)
  local queue = key('queue', job.id, name)
  local ids, urls = read_tail(queue, most)
  if #ids < queues.HEAD_URLS then
    return 0
  end
  local number = call('HINCRBY', key('job', job.id), 'blocks', 1)
  call('HSET', sealed, number, cmsgpack.pack({ number, name, urls }))
  call('ZREM', queue, unpack(ids))
  -- Redis keeps the table of a set's largest size until that is much used again. A copy has a small one, or none.
  if call('ZCARD', queue) < MOST_BLOCK_URLS then
    call('ZRANGESTORE', queue, queue, 0, -1)
  end
  call('HDEL', job.entries_key, unpack(ids))
  jobs.count(job, 'spilled', #ids)
  jobs.count(job, 'sealed', 1)
  return #ids
end

-- Blocks halve towards the head. A large one there would come back, and mostly spill again, for every head that is
-- used up.
local function block_size(length)
  if length < 4 * queues.HEAD_URLS then
    return math.max(length - queues.HEAD_URLS, 0)
  end
  return math.min(math.floor(length / 2), MOST_BLOCK_URLS)
end

local function seal_longest_queues()
  local urls_left = math.min(call('HLEN', job.entries_key) * input.share, URLS_A_CALL)
  while urls_left > 0 do
    local name = unpack(call('ZPOPMAX', key('long', job.id)))
    if not name then
      break
    end
    local taken = seal(name, block_size(queues.length(job.id, name)))
    if taken > 0 then
      queues.note_length(job.id, name, queues.length(job.id, name))
    end
    urls_left = urls_left - math.max(taken, 1)
  end
end

-- Blocks that another scheduler has left come first.
if job.mode ~= 'ended' and call('EXISTS', sealed) == 0 then
  -- The blocks that were sealed before an error must still be counted and stored.
  isolation.try(job.id, 'cannot seal a queue', seal_longest_queues)
  call('HDEL', key('job', job.id), 'crowded')
end
return { blocks = call('HVALS', sealed) }
