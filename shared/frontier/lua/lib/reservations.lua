-- The pages that a lease has reserved, of its job's max_pages and of its owner's quota. Each is stored as an array.

function reservations.today()
  return math.floor(now / 86400000)
end

-- Returns { pages, day, owner }, or nil if the lease has none. One that is committed has only `pages`, which is 0.
function reservations.load(job_id, lease_id)
  local stored = call('HGET', key('budget', job_id), lease_id)
  if stored then
    local pages, day, owner = unpack(cmsgpack.unpack(stored))
    return { pages = pages, day = day, owner = owner }
  end
end

function reservations.store(job_id, lease_id, reservation)
  local stored = cmsgpack.pack({ reservation.pages, reservation.day, reservation.owner })
  call('HSET', key('budget', job_id), lease_id, stored)
end
