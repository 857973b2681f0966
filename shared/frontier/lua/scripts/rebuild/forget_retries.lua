-- Removes a part of a job's URLs from those that wait for a retry.
-- Input: job, cursor. Output: cursor, which is '0' at the end.
-- Uses: retries

local cursor, members_and_times = unpack(call('ZSCAN', key('later'), input.cursor, 'COUNT', 1000))
for n = 1, #members_and_times, 2 do
  if retries.decode(members_and_times[n]).job == input.job then
    call('ZREM', key('later'), members_and_times[n])
  end
end
return { cursor = cursor }
