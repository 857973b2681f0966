-- Notes that an attempt on a message has ended without a crash.
-- Input: message.

call('DEL', key('suspect', input.message))
