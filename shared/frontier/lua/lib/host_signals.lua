-- What a visit's answers mean for its domain: its pace, whether a host may be dead, and whether it is blocked.
-- The signals are `HostSignals` in `src/lease/settle.rs`.
-- Uses: adaptive_delay, domains, isolation, silent_hosts

local NO_RESPONSES_TO_SUSPECT = 3
local SUSPECT_FOR_MS = 86400000
-- A URL that fails again and again slows its domain to no more than this many times the first step.
local MOST_STEPS_FOR_RETRIES = 4

local function adapt_delay(domain, lease, signals, bounds)
  if signals.overload == 'overloaded' and signals.is_repeated_failure then
    -- It may be one broken URL. That is no overload among others that work, and never a great one.
    if domain.slow and not domain.slow.is_mending then
      local most_ms = math.min(bounds.to_ms, MOST_STEPS_FOR_RETRIES * bounds.from_ms)
      adaptive_delay.slow_down(domain, lease.delay, signals.overload, bounds, most_ms)
    end
  elseif signals.overload then
    adaptive_delay.slow_down(domain, lease.delay, signals.overload, bounds, bounds.to_ms)
  elseif domain.slow and lease.delay > 0 then
    -- A visit without a delay began before the overload, and says nothing of the present pace.
    adaptive_delay.speed_up(domain, signals.successes)
  end
end

-- The origin's URLs now wait for its robots.txt to be fetched again. That one URL's retries then decide for them all
-- whether the host is dead.
local function suspect_host(job_id, origin)
  call('HSET', key('robots', origin, job_id), 'doubted', 1)
  call('PEXPIRE', key('robots', origin, job_id), SUSPECT_FOR_MS)
end

local function count_no_response(domain, lease, signals)
  local in_a_row = domain.silences or {}
  for _, origin in ipairs(signals.answered) do
    in_a_row[origin] = nil
  end
  local origin = signals.no_response
  if origin then
    in_a_row[origin] = (in_a_row[origin] or 0) + 1
    if in_a_row[origin] >= NO_RESPONSES_TO_SUSPECT then
      in_a_row[origin] = nil
      isolation.try(lease.job, 'cannot mark a host as suspect', suspect_host, lease.job, origin)
    end
  end
  domain.silences = next(in_a_row) and in_a_row or nil
end

local function count_grounds_to_block(domain, lease, signals)
  if signals.passed_bot_wall then
    domain.walls = nil
  end
  local block = signals.block
  if not block then
    return
  end
  domain.walls = (domain.walls or 0) + 1
  if domain.walls >= block.in_a_row then
    domain.walls = nil
    domains.block_for(lease.domain, block.error, block.for_ms)
  end
end

function host_signals.apply(domain, lease, signals, bounds)
  adapt_delay(domain, lease, signals, bounds)
  count_no_response(domain, lease, signals)
  silent_hosts.note_time_lost(domain, signals)
  count_grounds_to_block(domain, lease, signals)
end
