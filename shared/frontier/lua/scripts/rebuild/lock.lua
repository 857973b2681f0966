-- Takes or renews the right to rebuild a job. With `for_ms` 0, it gives that up.
-- Input: job, holder, for_ms, is_renewal. Output: is_changed.

local name = key('rebuilding', input.job)
local holder = call('GET', name)
-- If the lock has expired, another scheduler may have done the whole rebuild since.
if holder ~= input.holder and (holder or input.is_renewal) then
  return { is_changed = false }
elseif input.for_ms > 0 then
  call('SET', name, input.holder, 'PX', input.for_ms)
else
  call('DEL', name)
end
return { is_changed = true }
