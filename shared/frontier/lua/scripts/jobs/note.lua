-- Reads, writes, claims or erases a note. Claiming writes it only if there is none.
-- Input: name, action, and `text` and `lifetime_ms` to write. Output: before = the note as it was, if there was one.

local name = key('note', input.name)
local before = call('GET', name)
if input.action == 'write' or (input.action == 'claim' and not before) then
  call('SET', name, input.text, 'PX', input.lifetime_ms)
elseif input.action == 'erase' then
  call('DEL', name)
end
return { before = before or nil }
