-- Work that has failed on a damaged key, kept until `scripts/jobs/retry_stalled.lua` gets it done.
-- Uses: isolation

-- A task is a table with a `kind`. Equal tasks are kept once.
function stalled.keep(job_id, task)
  isolation.discard_unless('set', key('stalled', job_id))
  call('SADD', key('stalled', job_id), cmsgpack.pack(task))
end
