-- Tells a job that has been emptied what it has already requested of some domains.
-- Input: job, domains = { { name, pages, robots_urls } }.

for _, domain in ipairs(input.domains) do
  if domain.pages > 0 then
    call('HSET', key('charged', input.job), domain.name, domain.pages)
  end
  for _, url in ipairs(domain.robots_urls) do
    call('SADD', key('robots-seen', input.job), url)
  end
end
