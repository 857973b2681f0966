-- The budget for large robots.txt policies: a domain may have so many bytes of them, and they go with their job.
-- Uses: domains

local LARGE_BYTES = 8 * 1024
local DOMAIN_BYTES = 16 * 1024 * 1024
-- A policy is safe from others for this long, so that the URLs which awaited it get their turn.
large_robots.PROTECTED_MS = 60000
-- No visit takes longer.
local VISIT_MS = 600000

function large_robots.is_large(rules)
  return #rules > LARGE_BYTES
end

local function keep_at_least(name, keep_ms)
  if call('PTTL', name) < keep_ms then
    call('PEXPIRE', name, keep_ms)
  end
end

-- Whether a domain has room for this many bytes under the key `name`. It removes its oldest policies to make room.
-- Their origins' robots.txt is fetched again if a URL needs it.
function large_robots.make_room(domain, name, bytes)
  local listed = key('robots-large', domain)
  local total = bytes
  for _, other in ipairs(call('ZRANGE', listed, 0, -1)) do
    local length = call('HSTRLEN', other, 'rules')
    if length <= LARGE_BYTES then
      call('ZREM', listed, other)
    elseif other ~= name then
      total = total + length
    end
  end
  for _, other in ipairs(call('ZRANGE', listed, '-inf', now - large_robots.PROTECTED_MS, 'BYSCORE')) do
    if total > DOMAIN_BYTES and other ~= name then
      total = total - call('HSTRLEN', other, 'rules')
      call('UNLINK', other)
      call('ZREM', listed, other)
    end
  end
  return total <= DOMAIN_BYTES
end

function large_robots.note(job_id, domain, name, keep_ms)
  call('ZADD', key('robots-large', domain), now, name)
  keep_at_least(key('robots-large', domain), keep_ms)
  call('HSET', key('robots-stored', job_id), name, domain)
  keep_at_least(key('robots-stored', job_id), keep_ms)
end

-- Frees up to `most` of the policies that an ended job has stored.
function large_robots.forget(job_id, most)
  local stored = key('robots-stored', job_id)
  local names_and_domains = call('HRANDFIELD', stored, most, 'WITHVALUES')
  for n = 1, #names_and_domains, 2 do
    local name = names_and_domains[n]
    local domain = names_and_domains[n + 1]
    -- Another job's visit may be going by it.
    if domains.peek(domain).leases > 0 then
      call('PEXPIRE', name, VISIT_MS)
    else
      call('UNLINK', name)
      call('ZREM', key('robots-large', domain), name)
    end
    call('HDEL', stored, name)
  end
end
