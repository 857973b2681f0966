-- Counting the URLs that a job has admitted from one family of a trap.
-- Each takes the family's next numbered slot, which goes into the job's filter. So no counter is kept for any family.
-- Uses: bloom

-- The id under which the filter holds a slot.
function trap_limits.slot(family, number)
  return (string.gsub(redis.sha1hex(family .. number), '..', function(hex)
    return string.char(tonumber(hex, 16))
  end))
end

-- Slots are taken in order, so doubling and then bisecting finds the last.
function trap_limits.slots_taken(job, family)
  local taken = 0
  local free = 1
  while bloom.has(job, trap_limits.slot(family, free)) do
    taken = free
    free = 2 * free
  end
  while free - taken > 1 do
    local middle = math.floor((taken + free) / 2)
    if bloom.has(job, trap_limits.slot(family, middle)) then
      taken = middle
    else
      free = middle
    end
  end
  return taken
end
