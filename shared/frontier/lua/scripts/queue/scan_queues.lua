-- Takes one step through the domains on which a job has URLs queued. The first and the last cursor are '0'.
-- Input: job, cursor. Output: cursor, queues = { { domain, urls } }.
-- Uses: isolation, queues

local function scan()
  local cursor, names = unpack(call('SSCAN', key('domains', input.job), input.cursor, 'COUNT', 200))
  local found = {}
  for n, name in ipairs(names) do
    found[n] = { domain = name, urls = queues.length_with_spilled(input.job, name) }
  end
  return { cursor = cursor, queues = found }
end

local is_readable, step = isolation.try(input.job, 'cannot measure the queues', scan)
return is_readable and step or { cursor = '0', queues = {} }
