-- The compare-and-set behind every change to a schedule. An absent record is one that does not exist, and without a
-- time it is never due.
-- Input: id, old, new, due_at. Output: is_changed.

if (call('HGET', key('schedules'), input.id) or nil) ~= input.old then
  return { is_changed = false }
end
if input.new then
  call('HSET', key('schedules'), input.id, input.new)
else
  call('HDEL', key('schedules'), input.id)
end
if input.due_at then
  call('ZADD', key('schedules-due'), input.due_at, input.id)
else
  call('ZREM', key('schedules-due'), input.id)
end
return { is_changed = true }
