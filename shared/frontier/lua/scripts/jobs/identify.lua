-- Finds the newest job with a name or fingerprint.
-- Input: identity. Output: job, if there is one.

return { job = call('HGET', key('names'), input.identity) or nil }
