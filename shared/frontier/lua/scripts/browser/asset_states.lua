-- Says how far the assets are that a browser waits for, and moves those that are queued before the job's other assets.
-- Input: job, items = { { id, domain } }. Output: results = 'unknown', 'waiting', 'perhaps_spilled' or 'over'.
-- Uses: bloom, jobs, queues

local job = jobs.load(input.job)

local function state_of(item)
  -- The job may be in the middle of a rebuild, and then its filter says nothing.
  if not jobs.RUNS[job.mode] then
    return 'waiting'
  elseif call('HEXISTS', job.entries_key, item.id) == 1 then
    call('ZADD', key('queue', job.id, item.domain), 'XX', 'LT', queues.AWAITED_RANK, item.id)
    return 'waiting'
  elseif not bloom.has(job, item.id) then
    return 'unknown'
  end
  local has_spilled_assets = call('EXISTS', key('spilled-assets', job.id), key('blocks', job.id, item.domain)) == 2
  return (has_spilled_assets or call('EXISTS', key('sealed', job.id)) == 1) and 'perhaps_spilled' or 'over'
end

local results = {}
for n, item in ipairs(input.items) do
  results[n] = state_of(item)
end
return { results = results }
