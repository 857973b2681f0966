-- Notes that an attempt on a message begins.
-- Input: message, attempt. Output: unfinished = how many other attempts began and never ended.

local KEEP_SECONDS = 86400

local name = key('suspect', input.message)
call('SADD', name, input.attempt)
call('EXPIRE', name, KEEP_SECONDS)
return { unfinished = call('SCARD', name) - 1 }
