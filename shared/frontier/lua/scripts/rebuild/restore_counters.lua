-- Gives a job that has been emptied the counters that its rows add up to.
-- Input: job, tally = { admitted, fetched, failed, refused, pages, charged_done, reached, findings, seed_error,
-- bot_wall }.
-- Uses: findings, jobs

local job = jobs.load(input.job)
local tally = input.tally
for _, counter in ipairs({ 'admitted', 'fetched', 'failed', 'refused', 'pages', 'charged_done', 'reached' }) do
  jobs.count(job, counter, tally[counter])
end
findings.count(job, tally.findings.counts)
findings.keep_examples(job, tally.findings.examples)
if tally.seed_error then
  call('HSET', key('job', job.id), 'problem', tally.seed_error)
end
if tally.bot_wall then
  call('HSET', key('job', job.id), 'wall', tally.bot_wall)
end
