-- Fails if this server takes no writes. It changes nothing, so it costs no fsync.
-- Output: is_full = the server has reached `maxmemory`.

local takes_more = pcall(call, 'SET', key('probe'), '', 'XX')
-- A full server takes this, so any other refusal comes again here.
call('DEL', key('probe'))
return { is_full = not takes_more }
