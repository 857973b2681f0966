-- The origins of a domain, so that an operator can see their robots.txt. The usual ones cost no memory.

local MOST_ORIGINS = 50

local function usual_origins(name)
  return { 'https://' .. name, 'https://www.' .. name, 'http://' .. name, 'http://www.' .. name }
end

function origins.list(name)
  local all = usual_origins(name)
  for _, origin in ipairs(call('SMEMBERS', key('origins', name))) do
    table.insert(all, origin)
  end
  return all
end

function origins.note(name, origin, keep_ms)
  for _, usual in ipairs(usual_origins(name)) do
    if origin == usual then
      return
    end
  end
  local set = key('origins', name)
  if call('SCARD', set) < MOST_ORIGINS then
    call('SADD', set, origin)
    if call('PTTL', set) < keep_ms then
      call('PEXPIRE', set, keep_ms)
    end
  end
end
