-- Whether a new page of this rank is out of reach of its job's limit of pages for its domain: the limit is used up,
-- or more URLs wait ahead of the page than the limit and a surplus.
-- Input: job, surplus, items = { { domain, rank } }. Output: results = for each, a boolean.
-- Uses: domains, isolation, jobs, queues

local function is_full(item)
  local job = jobs.load(input.job)
  if job.mode == 'ended' or job.domain_cap == 0 then
    return false
  end
  local room = job.domain_cap - (tonumber(call('HGET', key('charged', job.id), item.domain)) or 0)
  -- A lease that is out may give some of the room back.
  if room <= 0 and domains.peek(item.domain).leases == 0 then
    return true
  end
  local worst = '(' .. whole((item.rank + 1) * queues.ARRIVALS)
  local ahead = call('ZCOUNT', key('queue', job.id, item.domain), 0, worst)
  for _, location in ipairs(call('ZRANGE', key('blocks', job.id, item.domain), '-inf', worst, 'BYSCORE')) do
    -- A spill block's location ends in the number of its URLs.
    ahead = ahead + tonumber(string.match(location, '%d+$'))
  end
  return ahead >= room + input.surplus
end

local results = {}
for n, item in ipairs(input.items) do
  local has_answer, answer = isolation.try(input.job, 'cannot measure a queue', is_full, item)
  results[n] = has_answer and answer
end
return { results = results }
