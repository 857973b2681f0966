-- Hosts that give no response: how long one has been waited for, and how much of its domain's time it may take.
-- Uses: queues, retries

-- While a domain has other work, requests for a robots.txt that get no response take a tenth of its time at most.
local PAUSE_FOR_EACH_MS_LOST = 9
local LOOK_AGAIN_MS = 2000
-- Each request that is put off makes the next wait this much longer, so that thousands of hosts do not keep Redis busy.
local LOOK_LATER_MS = 10
-- The next page of a chain of links is queued within this time after its domain's delay.
local NEXT_PAGE_MS = 1000

-- If the URL is the robots.txt of a host that has answered before, the time since the job first wanted it.
function silent_hosts.waited_ms(job, url_id)
  -- `robots.await` makes this id.
  local queued_at, origin = string.match(url_id, '^(%d+) (%a+://[^/]+)$')
  if not origin then
    return nil
  end
  local stored_at = tonumber(call('HGET', key('robots', origin), 'stored_at'))
  if (stored_at and stored_at >= job.began_at) or call('HEXISTS', key('robots', origin, job.id), 'doubted') == 1 then
    return math.max(now - tonumber(queued_at), 0)
  end
end

-- `signals` are those of a visit that has just ended.
function silent_hosts.note_time_lost(domain, signals)
  if signals.lost_ms > 0 then
    domain.robots_wait_until = now + signals.lost_ms * PAUSE_FOR_EACH_MS_LOST
    domain.put_off = nil
  elseif domain.robots_wait_until and domain.robots_wait_until <= now then
    domain.robots_wait_until = nil
    domain.put_off = nil
  end
  domain.answered_at = domain.robots_wait_until and (signals.answered[1] and now or domain.answered_at)
end

local function has_other_work(job, name, domain)
  local is_answering = (domain.answered_at or 0) + job.delay + NEXT_PAGE_MS > now
  return is_answering or call('ZCOUNT', key('queue', job.id, name), '(' .. queues.ROBOTS_RANK, '+inf') > 0
end

-- Takes a request for robots.txt out of its queue for a while, if silent hosts have had their share of the domain's
-- time. Says whether it has.
function silent_hosts.put_off(job, name, domain, id, rank)
  local wait_until = domain.robots_wait_until or 0
  if wait_until <= now or not has_other_work(job, name, domain) then
    return false
  end
  local retry = retries.encode(job.id, name, id, tonumber(rank))
  domain.put_off = (domain.put_off or 0) + 1
  call('ZADD', key('later'), math.min(wait_until, now + LOOK_AGAIN_MS + domain.put_off * LOOK_LATER_MS), retry)
  call('ZREM', key('queue', job.id, name), id)
  return true
end
