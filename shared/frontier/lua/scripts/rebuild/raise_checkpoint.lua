-- Raises the number of the last checkpoint that NATS has stored, and gives it with the active jobs.
-- Input: number. Output: number, jobs.

local number = tonumber(call('GET', key('checkpoint'))) or 0
if input.number > number then
  number = input.number
  call('SET', key('checkpoint'), whole(number))
end
return { number = number, jobs = call('SMEMBERS', key('active')) }
