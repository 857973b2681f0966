-- Frees this partition's counters of a job that has been pruned.
-- Input: job.

call('UNLINK', key('job', input.job), key('stalled', input.job))
