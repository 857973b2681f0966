-- Leaves pages' marks in the job's filter, and says which marks another page had left before.
-- A page that is first with a mark also leaves `first_id`, so that it gets the same answer when it comes again.
-- Input: job, items = { { id, first_id } }; without `first_id` a mark is only looked for. Output: results = booleans.
-- Uses: bloom, isolation, jobs

local function is_known(item)
  local job = jobs.load(input.job)
  if job.mode == 'ended' then
    return true
  elseif bloom.has(job, item.id) then
    return not (item.first_id and bloom.has(job, item.first_id))
  elseif item.first_id then
    bloom.add(job, item.first_id)
    bloom.add(job, item.id)
  end
  return false
end

local results = {}
for n, item in ipairs(input.items) do
  local succeeded, known = isolation.try(input.job, 'cannot compare a page with earlier ones', is_known, item)
  results[n] = not succeeded or known
end
return { results = results }
