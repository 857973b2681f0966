-- Counts permanent errors on their job, and keeps the latest. Without a job, it is kept for all jobs to show.
-- Input: job, message, count, is_recurring, suspends_job.
-- Uses: isolation, records

-- Longer than the slowest loop that can meet an error again.
local RECURS_FOR_MS = 12000
-- Longer than `isolation.PAUSE_MS`, so that a job whose stalled work keeps failing stays suspended.
local SUSPEND_FOR_MS = 3000

if not input.job then
  call('SET', key('shared-error'), input.message, 'PX', RECURS_FOR_MS)
elseif records.exists(input.job) then
  local name = key('errors', input.job)
  isolation.discard_unless('hash', name)
  local count = (tonumber(call('HGET', name, 'count')) or 0) + input.count
  call('HSET', name, 'count', whole(count), 'message', input.message, 'at', whole(now))
  if records.is_active(input.job) then
    records.note_change(input.job)
  end
  if input.is_recurring then
    call('HSET', name, 'recurs_until', whole(now + RECURS_FOR_MS))
  end
  if input.suspends_job then
    call('HSET', name, 'suspended_until', whole(now + SUSPEND_FOR_MS))
  end
end
