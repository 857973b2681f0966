-- Reads the latest permanent error that is no one job's, if there has been one lately.
-- Output: message.

return { message = call('GET', key('shared-error')) or nil }
