-- Frees a retired job's record. With `everything`, its name or fingerprint, its events and its share links go too.
-- Input: job, everything.

local id = input.job
call('UNLINK', key('job', id), key('dead', id), key('errors', id), key('header-origins', id), key('own-sites', id))
call('ZREM', key('all'), id)
if not input.everything then
  return
end

call('UNLINK', key('events', id), key('hook', id), key('shares', id))
call('ZREM', key('hooks'), id)
local identity = call('HGET', key('names'), 'of:' .. id)
if identity then
  call('HDEL', key('names'), 'of:' .. id)
  -- A newer job may have taken it over.
  if call('HGET', key('names'), identity) == id then
    call('HDEL', key('names'), identity)
  end
end
