-- Measures a job's Bloom filter.
-- Input: job. Output: entries, capacity, bytes.
-- Uses: bloom, isolation, jobs

local is_readable, stats = isolation.try(input.job, 'cannot measure the filter', function()
  return bloom.stats(jobs.load(input.job))
end)
return is_readable and stats or { entries = 0, capacity = 0, bytes = 0 }
