-- Reads chunks of a job's seeds or of its scope.
-- Input: list, job, first, most. Output: chunks.

return { chunks = call('LRANGE', key(input.list, input.job), input.first, input.first + input.most - 1) }
