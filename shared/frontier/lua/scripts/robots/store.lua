-- Stores what requests for robots.txt gave, and queues their redirects.
-- Input: updates = { { domain, robots = { job, origin, shared, closed, fresh_ms, keep_ms, delay, rules,
-- awaits_tdmrep } } }, hops = { { job, domain, id, entry, is_for_tdmrep } }, refusal (the rules that stand in for those
-- that there is no room for).
-- Output: needs_scheduler.
-- Uses: isolation, large_robots, origins, robots_results, turns

local function key_of(fetched)
  return key('robots', fetched.origin, not fetched.shared and fetched.job or nil)
end

-- Leaving some rules out could allow what they forbid, so everything is forbidden until there may be room.
local function refusal_for(fetched)
  return {
    job = fetched.job,
    origin = fetched.origin,
    closed = true,
    fresh_ms = large_robots.PROTECTED_MS,
    keep_ms = 10 * large_robots.PROTECTED_MS,
    delay = 0,
    rules = input.refusal,
  }
end

local function within_budget(domain, fetched)
  if not large_robots.is_large(fetched.rules) then
    return fetched
  elseif not large_robots.make_room(domain, key_of(fetched), #fetched.rules) then
    return refusal_for(fetched)
  end
  isolation.try(fetched.job, 'cannot note a large robots.txt', large_robots.note, fetched.job, domain, key_of(fetched),
    fetched.keep_ms)
  return fetched
end

for _, update in ipairs(input.updates) do
  local fetched = within_budget(update.domain, update.robots)
  origins.note(update.domain, fetched.origin, fetched.keep_ms)
  local name = key_of(fetched)
  call('DEL', key('robots', fetched.origin, fetched.job))
  call('HSET', name, 'fresh_until', now + fetched.fresh_ms, 'delay', fetched.delay, 'rules', fetched.rules,
    'closed', fetched.closed and 1 or 0, 'stored_at', now)
  call('PEXPIRE', name, fetched.keep_ms)
  if not fetched.awaits_tdmrep then
    robots_results.requeue_or_stall({ job = fetched.job, origin = fetched.origin })
  end
end

for _, hop in ipairs(input.hops) do
  robots_results.queue_hop_or_stall(hop)
end
return { needs_scheduler = turns.needs_scheduler() }
