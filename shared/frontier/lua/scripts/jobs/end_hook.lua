-- Notes how posting an event went. With `retry_ms` it is tried again, and otherwise it is delivered or abandoned.
-- Input: job, id, attempts, retry_ms, is_abandoned.
-- Uses: events

local hook = key('hook', input.job)
if call('EXISTS', hook) == 0 or (tonumber(call('HGET', hook, 'sent')) or 0) >= input.id then
  return
end
if input.retry_ms then
  call('HSET', hook, 'attempts', input.attempts)
else
  local sent = input.id
  if input.is_abandoned then
    -- To a webhook that is down, only the newest of the events that piled up is worth another round.
    sent = math.max(sent, events.newest_id(input.job) - 1)
  end
  call('HSET', hook, 'sent', sent, 'attempts', 0)
end
call('ZADD', key('hooks'), now + (input.retry_ms or 0), input.job)
