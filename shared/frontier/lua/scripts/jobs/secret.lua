-- Stores a secret unless one with its name is there.
-- Input: name, new. Output: secret = the one that was stored first.

call('SET', key(input.name), input.new, 'NX')
return { secret = call('GET', key(input.name)) }
