-- Keeps the job's fastest and slowest pages, from which its audits are chosen.
-- Input: job, keep (at each end), pages = { { url, capture, total_ms } }.
-- Uses: records

if not records.is_active(input.job) then
  return
end
local timed = key('timed', input.job)
for _, page in ipairs(input.pages) do
  call('ZADD', timed, page.total_ms, cmsgpack.pack({ page.url, page.capture }))
end
call('ZREMRANGEBYRANK', timed, input.keep, -input.keep - 1)
