-- Gives the layout that is in force. An empty Redis takes the one in the input.
-- Input and output: format, partitions.

local name = key('layout')
if call('EXISTS', name) == 0 then
  call('HSET', name, 'format', input.format, 'partitions', input.partitions)
end
local format, partitions = unpack(call('HMGET', name, 'format', 'partitions'))
return { format = tonumber(format), partitions = tonumber(partitions) }
