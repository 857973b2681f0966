-- Lists the tasks of the renderer that the job waits for here. Its backlog keeps them few.
-- Input: job. Output: results = { { name, url } }.

local results = {}
local names_and_tasks = call('HGETALL', key('browser-tasks', input.job))
for n = 1, #names_and_tasks, 2 do
  table.insert(results, { name = names_and_tasks[n], url = cmsgpack.unpack(names_and_tasks[n + 1]).url })
end
return { results = results }
