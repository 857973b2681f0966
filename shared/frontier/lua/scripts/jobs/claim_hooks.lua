-- Hands out the next event of each job whose webhook is due, so that a job's events go one at a time and in order.
-- Input: most, lease_ms. Output: hooks = { { job, url, id, body, attempts, is_chat } }.
-- Uses: isolation, timers

local function next_hook(job_id)
  local url, sent, attempts, chat = unpack(call('HMGET', key('hook', job_id), 'url', 'sent', 'attempts', 'chat'))
  local body, id =
    unpack(call('ZRANGE', key('events', job_id), '(' .. (sent or 0), '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES'))
  if url and body then
    attempts = tonumber(attempts) or 0
    return { job = job_id, url = url, id = tonumber(id), body = body, attempts = attempts, is_chat = chat == '1' }
  end
end

local hooks = {}
for _, job_id in ipairs(timers.due('hooks', input.most)) do
  local is_readable, hook = isolation.try(job_id, 'cannot read the next event for the webhook', next_hook, job_id)
  if not is_readable then
    call('ZADD', key('hooks'), now + input.lease_ms, job_id)
  elseif hook then
    call('ZADD', key('hooks'), now + input.lease_ms, job_id)
    table.insert(hooks, hook)
  else
    call('ZREM', key('hooks'), job_id)
  end
end
return { hooks = hooks }
