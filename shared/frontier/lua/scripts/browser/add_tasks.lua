-- Makes the job wait for these tasks of the renderer, but for the pages whose shape needs no rendering.
-- Input: job, items = { { name, url, is_audit, shapes } }; a task without shapes is certain.
-- Output: results = 'certain', or as `shapes.decide` gives them.
-- Uses: jobs, shapes

local job = jobs.load(input.job)
local tasks = key('browser-tasks', job.id)

local function add(item)
  local stored = call('HGET', tasks, item.name)
  if stored then
    return cmsgpack.unpack(stored).decision
  end
  local task = { decision = 'certain', url = item.url, counter = item.is_audit and 'audits' or 'renders' }
  if #item.shapes > 0 then
    task.shape = shapes.choose(job.id, item.shapes)
    local shape = shapes.load(job.id, task.shape)
    task.decision = shapes.decide(shape, true)
    shapes.store(job.id, task.shape, shape)
  end
  if task.decision ~= 'needless' then
    call('HSET', tasks, item.name, cmsgpack.pack(task))
    jobs.count(job, task.counter, 1)
  end
  return task.decision
end

local results = {}
for n, item in ipairs(input.items) do
  results[n] = job.mode == 'ended' and 'unwanted' or add(item)
end
return { results = results }
