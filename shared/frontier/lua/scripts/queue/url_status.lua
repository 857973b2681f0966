-- Says where one URL is in the frontier.
-- Input: job, id, domain. Output: state, entry, place, queued, retry_in_ms.
-- Uses: bloom, entries, jobs, queues, retries

local job = jobs.load(input.job)
local entry = entries.find(job, input.id)
local urls_ahead = call('ZRANK', key('queue', job.id, input.domain), input.id)
local status = {
  entry = entry,
  place = urls_ahead and urls_ahead + 1 or nil,
  queued = queues.length_with_spilled(job.id, input.domain),
}

if not entry then
  if not bloom.has(job, input.id) then
    status.state = 'unknown'
  elseif call('EXISTS', key('blocks', job.id, input.domain), key('sealed', job.id)) > 0 then
    status.state = 'spilled'
  else
    status.state = 'over'
  end
elseif urls_ahead then
  status.state = 'queued'
elseif call('ZSCORE', key('parked', job.id, entries.origin(entry)), input.id) then
  status.state = 'awaiting_robots'
else
  local retry = retries.encode(job.id, input.domain, input.id, queues.EXEMPT_RANK)
  local retry_at = tonumber(call('ZSCORE', key('later'), retry))
  status.state = retry_at and 'awaiting_retry' or 'in_flight'
  status.retry_in_ms = retry_at and math.max(retry_at - now, 0)
end
return status
