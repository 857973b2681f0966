-- Backpressure for one job: while many of its pages wait for a browser, it gets no more pages. Its assets go on, since
-- the browser needs them, and so do other jobs on the same domains.
-- Uses: jobs, turns

-- In one partition.
local MOST_RENDERS = 64
local DOMAINS_A_CALL = 64

function backlog.is_full(job)
  return job.renders and job.renders >= MOST_RENDERS
end

-- For a domain on which the job has given up its turn for that reason.
function backlog.hold(job, name)
  call('SADD', key('backlogged', job.id), name)
end

-- Has the job join some of those domains again, if there is room. Returns whether more could join.
function backlog.wake(job_id)
  local job = jobs.load(job_id)
  if not job.renders or backlog.is_full(job) then
    return false
  end
  local names = call('SPOP', key('backlogged', job_id), DOMAINS_A_CALL)
  for _, name in ipairs(names) do
    turns.join(job_id, name)
  end
  return #names == DOMAINS_A_CALL
end
