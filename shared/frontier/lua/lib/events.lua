-- A job's events, each scored by its id.

-- 0 if it has none.
function events.newest_id(job_id)
  local _, id = unpack(call('ZRANGE', key('events', job_id), -1, -1, 'WITHSCORES'))
  return tonumber(id) or 0
end
