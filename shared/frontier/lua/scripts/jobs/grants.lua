-- Keeps the owners' tokens, or with `job` the share links of that job. A record is opaque here.
-- Input: job, action = 'put' (with id and record), 'get' or 'remove' (with id), or 'list'.
-- Output: records = those that were got, removed or listed.

local name = input.job and key('shares', input.job) or key('tokens')
if input.action == 'list' then
  return { records = call('HVALS', name) }
elseif input.action == 'put' then
  call('HSET', name, input.id, input.record)
  return { records = {} }
end
local record = call('HGET', name, input.id)
if input.action == 'remove' then
  call('HDEL', name, input.id)
end
return { records = { record or nil } }
