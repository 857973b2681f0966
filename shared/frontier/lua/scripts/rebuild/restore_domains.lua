-- Tells a job that has been emptied what it has already requested of some domains.
-- Input: job, created_at_ms,
-- domains = { { name, pages, robots_urls, delay_ms, robots_requests = { { origin, entry } } } }.
-- Uses: domains, jobs, robots, rollbacks

local forgotten_until = rollbacks.forgotten_until()
local job = jobs.load(input.job)

local function ask_for_robots_txt(name, request)
  -- One that an earlier job has fetched never had a row in this one.
  local stored_at = tonumber(call('HGET', key('robots', request.origin), 'stored_at'))
  local is_from_earlier_job = stored_at and stored_at < input.created_at_ms
  if not is_from_earlier_job and call('HSETNX', key('awaited', job.id), request.origin, name) == 1 then
    robots.queue_request(job, name, now .. ' ' .. request.origin, request.entry)
  end
end

for _, tally in ipairs(input.domains) do
  if tally.pages > 0 then
    call('HSET', key('charged', input.job), tally.name, tally.pages)
  end
  for _, url in ipairs(tally.robots_urls) do
    call('SADD', key('robots-seen', input.job), url)
  end
  for _, request in ipairs(job.mode ~= 'ended' and tally.robots_requests or {}) do
    ask_for_robots_txt(tally.name, request)
  end
  -- The site's own delay may be lost with its robots.txt, and must hold for the request that fetches that again.
  if forgotten_until and tally.delay_ms > (job.delay or 0) and forgotten_until + tally.delay_ms > now then
    local domain = domains.load(tally.name)
    domain.ready_at = math.max(domain.ready_at, forgotten_until + tally.delay_ms)
  end
end
