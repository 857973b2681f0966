-- Reads chunks of a job's seeds, of its scope, or of its hosts.
-- Input: list, job, first, most. Output: chunks.

return { chunks = call('LRANGE', key(input.list, input.job), input.first, input.first + input.most - 1) }
