-- Says what is to be done with a task that a renderer has taken. Its shape's samples may have ended meanwhile.
-- Input: job, name. Output: decision = 'unwanted', or as `add_tasks.lua` gives them.
-- Uses: shapes

local tasks = key('browser-tasks', input.job)
local stored = call('HGET', tasks, input.name)
if not stored then
  return { decision = 'unwanted' }
end

local task = cmsgpack.unpack(stored)
if task.decision == 'undecided' then
  local shape = shapes.load(input.job, task.shape)
  task.decision = shapes.decide(shape, false)
  if task.decision ~= 'undecided' then
    shapes.store(input.job, task.shape, shape)
    call('HSET', tasks, input.name, cmsgpack.pack(task))
  end
end
return { decision = task.decision }
