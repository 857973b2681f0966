-- What the result of a request for robots.txt does to its job's queues.
-- Uses: domains, isolation, jobs, queues, robots, stalled, turns

local function requeue_awaiting(task)
  local name = call('HGET', key('awaited', task.job), task.origin)
  if not name then
    return
  end
  local awaiting = key('parked', task.job, task.origin)
  local ids_and_ranks = call('ZRANGE', awaiting, 0, -1, 'WITHSCORES')
  local urls = #ids_and_ranks / 2
  queues.note_length(task.job, name, queues.length(task.job, name) + urls)
  turns.join(task.job, name)
  for n = 1, #ids_and_ranks, 2 do
    call('ZADD', key('queue', task.job, name), ids_and_ranks[n + 1], ids_and_ranks[n])
  end
  call('DEL', awaiting)
  call('HDEL', key('awaited', task.job), task.origin)
  domains.count_awaiting_robots(name, task.job, -urls)
end

-- Puts the URLs that await an origin's robots.txt back into their queue. The task has `job` and `origin`.
function robots_results.requeue_or_stall(task)
  if not isolation.try(task.job, 'cannot queue the URLs that awaited robots.txt', requeue_awaiting, task) then
    task.kind = 'requeue_awaiting'
    stalled.keep(task.job, task)
  end
end

local function queue_hop(task)
  local job = jobs.load(task.job)
  if job.mode ~= 'ended' then
    robots.queue_request(job, task.domain, task.id, task.entry, task.is_for_tdmrep)
  end
end

-- Queues the request that follows that for a robots.txt: its redirect, or the TDMRep file.
-- The task has `job`, `domain`, `id`, `entry` and `is_for_tdmrep`.
function robots_results.queue_hop_or_stall(task)
  if not isolation.try(task.job, 'cannot follow a redirect of robots.txt', queue_hop, task) then
    task.kind = 'robots_hop'
    stalled.keep(task.job, task)
  end
end
