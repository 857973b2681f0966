-- Says whether a scheduler still has work to do on a job.
-- Input: job. Output: is_active.
-- Uses: records

return { is_active = records.is_active(input.job) }
