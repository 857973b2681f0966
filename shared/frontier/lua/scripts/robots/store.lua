-- Stores what requests for robots.txt gave, and queues their redirects.
-- Input: updates = { { domain, robots = { job, origin, shared, closed, fresh_ms, keep_ms, delay, rules } } },
-- hops = { { job, domain, id, entry } }.
-- Uses: origins, robots_results

for _, update in ipairs(input.updates) do
  local fetched = update.robots
  origins.note(update.domain, fetched.origin, fetched.keep_ms)
  local for_this_job = key('robots', fetched.origin, fetched.job)
  local name = fetched.shared and key('robots', fetched.origin) or for_this_job
  call('DEL', for_this_job)
  call('HSET', name, 'fresh_until', now + fetched.fresh_ms, 'delay', fetched.delay, 'rules', fetched.rules,
    'closed', fetched.closed and 1 or 0, 'stored_at', now)
  call('PEXPIRE', name, fetched.keep_ms)
  robots_results.requeue_or_stall({ job = fetched.job, origin = fetched.origin })
end

for _, hop in ipairs(input.hops) do
  robots_results.queue_hop_or_stall(hop)
end
