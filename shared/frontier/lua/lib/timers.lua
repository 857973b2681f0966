-- The sorted sets whose scores are times.

-- The members whose time has come, earliest first.
function timers.due(set, most)
  return call('ZRANGE', key(set), '-inf', now, 'BYSCORE', 'LIMIT', 0, most)
end

-- Milliseconds until the earliest time in any of these sets, or nil if they are empty.
function timers.until_next(sets)
  local soonest = math.huge
  for _, set in ipairs(sets) do
    soonest = math.min(soonest, lowest_score(key(set)) or math.huge)
  end
  if soonest < math.huge then
    return math.max(soonest - now, 0)
  end
end
