-- A job's cookie jar for each domain. It is stored as an array of { id, text }, oldest first, and the text is opaque.

-- Fetchers keep a jar to a quarter of this. Only visits that run side by side can take it further between them.
local MOST_BYTES = 32768

function cookies.load(job_id, name)
  local stored = call('HGET', key('cookies', job_id), name)
  return stored and cmsgpack.unpack(stored) or nil
end

local function place_of(jar, id)
  for n, cookie in ipairs(jar) do
    if cookie.id == id then
      return n
    end
  end
end

-- `changes` is { set = { { id, text } }, removed = { id } }. Applying them twice does no harm.
function cookies.apply(job_id, name, changes)
  local jar = cookies.load(job_id, name) or {}
  for _, id in ipairs(changes.removed) do
    local place = place_of(jar, id)
    if place then
      table.remove(jar, place)
    end
  end
  for _, cookie in ipairs(changes.set) do
    jar[place_of(jar, cookie.id) or #jar + 1] = cookie
  end
  local stored = cmsgpack.pack(jar)
  while #stored > MOST_BYTES do
    table.remove(jar)
    stored = cmsgpack.pack(jar)
  end
  if #jar == 0 then
    call('HDEL', key('cookies', job_id), name)
  else
    call('HSET', key('cookies', job_id), name, stored)
  end
end
