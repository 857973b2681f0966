-- The queue of one job on one domain. The lowest rank goes first.

-- An ordinary rank is the URL's distance from the best priority times this, plus its number in the order of arrival.
queues.ARRIVALS = 2 ^ 32
-- Ranks below zero are exempt from max_pages. Of those, only assets spill.
queues.EXEMPT_RANK = -1
-- An asset that a browser waits for.
queues.AWAITED_RANK = -1.5
queues.ROBOTS_RANK = -2

-- A queue keeps this many URLs when it spills, and spills only if as many more can go.
queues.HEAD_URLS = 64

-- Of the part that is in Redis.
function queues.length(job_id, name)
  return call('ZCARD', key('queue', job_id, name))
end

-- Notes a queue that is long enough to spill.
function queues.note_length(job_id, name, length)
  if length >= 2 * queues.HEAD_URLS then
    call('ZADD', key('long', job_id), length, name)
  end
end

function queues.length_with_spilled(job_id, name)
  local urls = queues.length(job_id, name)
  for _, location in ipairs(call('ZRANGE', key('blocks', job_id, name), 0, -1)) do
    -- A spill block's location ends in the number of its URLs.
    urls = urls + tonumber(string.match(location, '%d+$'))
  end
  return urls
end
