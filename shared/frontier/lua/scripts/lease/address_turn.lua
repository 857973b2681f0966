-- Gives a request the next free moment at which its IP address may be asked.
-- Input: address, interval_us. Output: wait_us.

local turn_key = key('address', input.address)
local now_us = seconds * 1000000 + microseconds
local turn = math.max(now_us, tonumber(call('GET', turn_key)) or 0)
local next_turn = turn + input.interval_us
call('SET', turn_key, whole(next_turn), 'PXAT', whole(math.floor(next_turn / 1000) + 1000))
return { wait_us = turn - now_us }
