-- Adaptive pacing: a domain that shows overload is slowed down, and speeds up again as its requests succeed.
-- While it is slowed, its record has `slow`, with these fields:
--
--   delay       what it needs as of the time `at`
--   floor       just above a pace at which it answered 429
--   half_life   with which both decay
--   successes   since it last sped up
--   is_mending  a request has succeeded since it was last slowed down

adaptive_delay.SUCCESSES_TO_SPEED_UP = 5
-- A shorter delay is dropped, which gives the domain its concurrency back.
local LEAST_MS = 50
-- Above this, speeding up halves the delay. Below, it takes a fifth off, since a site's real limit is mostly there.
local GENTLE_BELOW_MS = 1000
local GENTLE_FACTOR = 0.8

local function decayed(slow, value)
  return value * 0.5 ^ (math.max(now - slow.at, 0) / slow.half_life)
end

-- The delay that the domain is held to now, or 0.
function adaptive_delay.current(domain)
  local delay = domain.slow and math.ceil(decayed(domain.slow, domain.slow.delay)) or 0
  return delay >= LEAST_MS and delay or 0
end

function adaptive_delay.speed_up(domain, successes)
  local slow = domain.slow
  slow.delay = decayed(slow, slow.delay)
  slow.floor = decayed(slow, slow.floor)
  slow.at = now
  slow.successes = slow.successes + successes
  slow.is_mending = slow.is_mending or successes > 0
  while slow.successes >= adaptive_delay.SUCCESSES_TO_SPEED_UP do
    slow.successes = slow.successes - adaptive_delay.SUCCESSES_TO_SPEED_UP
    slow.delay = math.max(slow.delay * (slow.delay > GENTLE_BELOW_MS and 0.5 or GENTLE_FACTOR), slow.floor)
  end
  if slow.delay < LEAST_MS then
    domain.slow = nil
  end
end

-- Doubling starts from the visit's own delay, so visits that ran side by side double it once between them.
function adaptive_delay.slow_down(domain, visit_delay, overload, bounds, most_ms)
  local floor = domain.slow and decayed(domain.slow, domain.slow.floor) or 0
  if overload == 'limited' and visit_delay < bounds.from_ms then
    floor = math.max(floor, math.min(visit_delay / GENTLE_FACTOR, bounds.from_ms))
  end
  local doubled = math.min(math.max(2 * visit_delay, bounds.from_ms), most_ms)
  domain.slow = {
    delay = math.max(doubled, adaptive_delay.current(domain)),
    floor = floor,
    successes = 0,
    at = now,
    half_life = bounds.half_life_ms,
  }
end
