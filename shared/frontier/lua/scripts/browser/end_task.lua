-- Lets the job go on without a task, and notes what a sample has shown.
-- Input: job, name, lesson = 'adds', 'in_vain' or 'none'.
-- Uses: jobs, shapes

local job = jobs.load(input.job)
local tasks = key('browser-tasks', job.id)
local stored = call('HGET', tasks, input.name)
if not stored then
  return
end

local task = cmsgpack.unpack(stored)
if task.decision == 'sample' then
  local shape = shapes.load(job.id, task.shape)
  shapes.learn(shape, input.lesson)
  shapes.store(job.id, task.shape, shape)
end
call('HDEL', tasks, input.name)
jobs.count(job, task.counter, -1)
jobs.count(job, 'browser_tasks_done', 1)
if call('EXISTS', key('backlogged', job.id)) == 1 then
  call('ZADD', key('due'), 'LT', now, job.id)
end
