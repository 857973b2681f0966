-- Reads a secret. With `new`, it first stores that unless a secret with this name is there.
-- Input: name, new. Output: secret = the one that was stored first, if any was.

if input.new then
  call('SET', key(input.name), input.new, 'NX')
end
return { secret = call('GET', key(input.name)) or nil }
