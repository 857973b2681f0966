-- Tells a job that has been emptied what it has already requested of some domains.
-- Input: job, domains = { { name, pages, robots_urls, delay_ms } }.
-- Uses: domains, jobs, rollbacks

local forgotten_until = rollbacks.forgotten_until()
local job_delay = jobs.load(input.job).delay or 0

for _, tally in ipairs(input.domains) do
  if tally.pages > 0 then
    call('HSET', key('charged', input.job), tally.name, tally.pages)
  end
  for _, url in ipairs(tally.robots_urls) do
    call('SADD', key('robots-seen', input.job), url)
  end
  -- The site's own delay may be lost with its robots.txt, and must hold for the request that fetches that again.
  if forgotten_until and tally.delay_ms > job_delay and forgotten_until + tally.delay_ms > now then
    local domain = domains.load(tally.name)
    domain.ready_at = math.max(domain.ready_at, forgotten_until + tally.delay_ms)
  end
end
