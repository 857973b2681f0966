-- Deciding when a domain wants a spill block back.
-- Uses: domains, queues

-- URLs awaiting robots.txt cannot spill, so they must not draw every block back.
local MOST_AWAITING_ROBOTS = 1000

-- Makes the domain a refill candidate if its queue runs low, or holds only lower priorities than its best block.
-- Returns whether it has any spill block.
function refill_check.run(job_id, name)
  local best_spilled = lowest_score(key('blocks', job_id, name))
  if not best_spilled then
    return false
  end
  local awaiting_robots = domains.load(name).parked or {}
  if (awaiting_robots[job_id] or 0) < MOST_AWAITING_ROBOTS then
    local best_queued = lowest_score(key('queue', job_id, name))
    local runs_low = queues.length(job_id, name) < queues.HEAD_URLS / 2
    if runs_low or math.floor(best_spilled / queues.ARRIVALS) < math.floor(best_queued / queues.ARRIVALS) then
      call('SADD', key('hungry', job_id), name)
    end
  end
  return true
end
