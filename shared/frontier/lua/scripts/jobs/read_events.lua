-- Reads a job's events after the one with an id, and whether any waits for its webhook.
-- Input: job, after. Output: bodies, owes_webhook.

return {
  bodies = call('ZRANGE', key('events', input.job), '(' .. input.after, '+inf', 'BYSCORE'),
  owes_webhook = call('ZSCORE', key('hooks'), input.job) ~= false,
}
