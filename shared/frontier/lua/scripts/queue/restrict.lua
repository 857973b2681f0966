-- Blocks, unblocks or drops a domain, or only looks at it.
-- Input: action, domain, jobs. Output: queued = the URLs that each job has on it.
-- Uses: isolation, jobs, queues, turns

local name = input.domain
if input.action == 'block' then
  local reason = { cause = 'blocklist', detail = name .. ' is blocked by the operator' }
  call('SET', key('blocked', name), cmsgpack.pack(reason))
  call('ZADD', key('blocked'), '+inf', name)
elseif input.action == 'unblock' then
  call('DEL', key('blocked', name))
  call('ZREM', key('blocked'), name)
end

local function restrict_job(job_id)
  if input.action == 'drop' and jobs.load(job_id).mode ~= 'ended' then
    call('SADD', key('dropped', job_id), name)
  end
  return queues.length_with_spilled(job_id, name)
end

local queued = {}
local failure
for n, job_id in ipairs(input.jobs) do
  local succeeded, urls = isolation.try(job_id, 'cannot reach the queue of a domain', restrict_job, job_id)
  queued[n] = succeeded and urls or 0
  failure = not succeeded and urls or failure
end
-- A block holds whatever the jobs' keys hold, but a drop is made in them. So the operator must hear that it has failed.
if failure and input.action == 'drop' then
  error(failure, 0)
end
-- Refusing or giving up its URLs need not wait for its delay.
if input.action ~= 'look' and call('EXISTS', key('domain', name)) == 1 then
  turns.look_at(name, now)
end
return { queued = queued }
