-- Work that has failed on a damaged key, kept until `scripts/jobs/retry_stalled.lua` gets it done.
-- Uses: isolation

-- The stored form of each task that this call has kept.
stalled.kept_now = {}

-- A task is a table with a `kind`. Equal tasks are kept once.
function stalled.keep(job_id, task)
  isolation.discard_unless('set', key('stalled', job_id))
  local stored = cmsgpack.pack(task)
  call('SADD', key('stalled', job_id), stored)
  stalled.kept_now[stored] = true
end
