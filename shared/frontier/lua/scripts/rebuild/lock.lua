-- Takes or renews the right to rebuild a job. With `for_ms` 0, it gives that up.
-- Input: job, holder, for_ms. Output: is_changed.

local name = key('rebuilding', input.job)
local holder = call('GET', name)
if holder and holder ~= input.holder then
  return { is_changed = false }
elseif input.for_ms > 0 then
  call('SET', name, input.holder, 'PX', input.for_ms)
else
  call('DEL', name)
end
return { is_changed = true }
