-- Takes the tails of a job's longest queues out of the frontier, and keeps them under numbers until they are stored.
-- Input: job, share (of its URLs here). Result: every sealed block, as { number, domain, { { id, rank, entry } } }.

local BLOCK_URLS, URLS_A_CALL = 1000, 1000
local job = load_job(input.job)
local long, sealed = key('long', job.id), key('sealed', job.id)

local function seal(name, most)
  local queue, urls, ids = key('queue', job.id, name), {}, {}
  -- What is owed never spills.
  local rows = call('ZRANGE', queue, '+inf', 0, 'BYSCORE', 'REV', 'LIMIT', 0, most, 'WITHSCORES')
  for n = 1, #rows / 2 do
    ids[n] = rows[2 * n - 1]
  end
  if #ids < HEAD_URLS then
    return 0
  end
  for n, entry in ipairs(call('HMGET', job.entries, unpack(ids))) do
    urls[n] = { ids[n], tonumber(rows[2 * n]), cmsgpack.unpack(entry) }
  end
  local number = call('HINCRBY', key('job', job.id), 'blocks', 1)
  call('HSET', sealed, number, cmsgpack.pack({ number, name, urls }))
  call('ZREMRANGEBYRANK', queue, -#ids, -1)
  -- Redis keeps the table of a set's largest size until that is much used again. A copy has a small one, or none.
  if call('ZCARD', queue) < BLOCK_URLS then
    call('ZRANGESTORE', queue, queue, 0, -1)
  end
  call('HDEL', job.entries, unpack(ids))
  count(job, 'spilled', #ids)
  count(job, 'sealed')
  return #ids
end

-- Blocks halve towards the head. A large one there would come back, and mostly spill again, for every head that is used up.
local function block_size(length)
  return length < 4 * HEAD_URLS and math.max(length - HEAD_URLS, 0) or math.min(math.floor(length / 2), BLOCK_URLS)
end

-- Blocks that another scheduler has left come first.
if job.mode ~= 'ended' and call('EXISTS', sealed) == 0 then
  local left = math.min(call('HLEN', job.entries) * input.share, URLS_A_CALL)
  while left > 0 do
    local name = call('ZPOPMAX', long)[1]
    if not name then
      break
    end
    local taken = seal(name, block_size(call('ZCARD', key('queue', job.id, name))))
    if taken > 0 then
      note_length(job, name)
    end
    left = left - math.max(taken, 1)
  end
  call('HDEL', key('job', job.id), 'crowded')
end

local blocks = call('HVALS', sealed)
finish(true)
-- The blocks are packed already, and need only an array's head before them.
return struct.pack('>BI4', 0xdd, #blocks) .. table.concat(blocks)
